"""`voxbooth devices`."""

import json

import click

from voxbooth.audio.capture.devices import CURES, stable_name
from voxbooth.audio.capture.parent import list_devices
from voxbooth.cli.options import json_option


@click.command()
@json_option
def command(as_json: bool) -> None:
    """List the microphones, by the names that --device and the settings file take."""
    devices = [device._replace(name=stable_name(device.name)) for device in list_devices()]
    if not devices:
        click.echo("There is no microphone. Plug one in, and see `arecord -l`.", err=True)
    width = max((len(device.name) for device in devices), default=0)
    for device in devices:
        if as_json:
            fields = device._asdict()
            del fields["number"]
            click.echo(json.dumps(fields))
        elif device.state == "ready":
            channels = "1 channel" if device.channels == 1 else f"{device.channels} channels"
            default = ", the default" if device.default else ""
            click.echo(f"{device.name:{width}}  {device.rate_hz} Hz, {channels}{default}")
        else:
            click.echo(f"{device.name:{width}}  {CURES[device.state]}")
