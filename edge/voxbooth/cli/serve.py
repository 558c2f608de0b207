"""`voxbooth serve`"""

from contextlib import ExitStack
from pathlib import Path

import click
from msgspec.structs import replace

from voxbooth.cli.history_options import Logs, log_dir_option
from voxbooth.cli.options import config_option, listen_option
from voxbooth.core.errors import needs_extra
from voxbooth.settings.folders import find_booth
from voxbooth.system.private_memory import keep_memory_private

DEFAULT_LISTEN = "127.0.0.1:8080"


@click.command()
@listen_option(f"Where to serve.  [default: as the settings say, or {DEFAULT_LISTEN}]")
@log_dir_option
@config_option
def command(listen: str | None, log_dir: Path | None, config_path: Path | None) -> None:
    """Serve the staff's pages of a hub, or of any log folder, and people's personal links."""
    with needs_extra("web"):
        from voxbooth.outputs.web.hub import Hub, serve
    settings, folders, config_path = find_booth(config_path)
    listen, folder = listen or settings.web.listen or DEFAULT_LISTEN, log_dir or folders.log
    with Logs([folder], config_path).open(may_be_empty=True):
        pass  # A wrong folder is refused now, and the first page need not wait for the index.
    settings = replace(settings, web=replace(settings.web, listen=listen))
    hub = Hub(settings, config_path, folder.absolute(), folders.state)
    own_devices = None
    with ExitStack() as stack:
        if settings.links.listen:
            from voxbooth.monitor.home_server import serving_links

            keep_memory_private()
            links = serving_links(settings, folders._replace(log=hub.log_dir), config_path)
            own_devices = stack.enter_context(links)
            click.echo(f"Personal links open at {settings.links.address}/check")
        serve(hub, own_devices, lambda link: click.echo(f"The staff's pages are at {link}"))
