"""Visits, phonations and health, published to an MQTT broker. See docs/fleet.md."""

from voxbooth.core.errors import needs_extra
from voxbooth.outputs.base import Booth, Output


def open_output(booth: Booth) -> Output:
    with needs_extra("mqtt"):
        from voxbooth.outputs.mqtt.publisher import Publisher
    return Publisher(booth)
