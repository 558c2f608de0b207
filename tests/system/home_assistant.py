"""Runs inside Home Assistant's own environment: its core, its MQTT integration and one automation.

    python home_assistant.py FOLDER BROKER_PORT HTTP_PORT

It prints a line of JSON for each change of state and each run of the automation, until its input
closes. No other integration is loaded, so nothing looks beyond the loopback interface.
"""

import asyncio
import json
import sys

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.helpers import device_registry
from homeassistant.setup import async_setup_component


def tell(**fields):
    print(json.dumps(fields, default=str), flush=True)


async def automate(hass):
    """Set up what the editor does once the booth is there to be chosen."""
    while not (devices := list(device_registry.async_get(hass).devices)):
        await asyncio.sleep(0.05)
    trigger = {"platform": "device", "domain": "mqtt", "device_id": devices[0]}
    automation = {
        "trigger": trigger | {"type": "Visit", "subtype": "ended"},
        "mode": "queued",
        "action": {"event": "told", "event_data": {"of": "visit {{ trigger.payload_json.id }}"}},
    }
    assert await async_setup_component(hass, "automation", {"automation": [automation]})


async def main(folder, broker_port, http_port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])

    @core.callback
    def changed(event):
        if state := event.data["new_state"]:
            tell(entity=state.entity_id, state=state.state, attributes=dict(state.attributes))

    hass.bus.async_listen("state_changed", changed)
    hass.bus.async_listen("told", core.callback(lambda event: tell(**event.data)))
    config = {"http": {"server_host": "127.0.0.1", "server_port": int(http_port)}}
    for name in ("homeassistant", "http", "mqtt"):
        assert await async_setup_component(hass, name, config), name
    if not hass.config_entries.async_entries("mqtt"):
        flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        broker = {"broker": "127.0.0.1", "port": int(broker_port)}
        await hass.config_entries.flow.async_configure(flow["flow_id"], broker)
    await automate(hass)
    await hass.async_start()
    await hass.async_block_till_done()
    tell(started=True)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


asyncio.run(main(*sys.argv[1:]))
