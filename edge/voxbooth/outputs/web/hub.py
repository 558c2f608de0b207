"""The staff's pages of a log folder, served with no microphone and no model."""

import asyncio
import signal
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from aiohttp import web

from voxbooth.core.errors import VoxboothError
from voxbooth.outputs.web.access import add_headers
from voxbooth.outputs.web.history import staff_routes
from voxbooth.outputs.web.listener import Listener
from voxbooth.settings.schema import Settings

HOME = "/programme"
_SCRIPTS = ("login.js", "print.js", "staff.js")


@dataclass(frozen=True)
class Hub:
    settings: Settings
    config_path: Path | None
    log_dir: Path
    state_dir: Path

    def fault(self, name: str, message: str) -> None:
        raise VoxboothError(message)  # A hub has no visitors to go on for.


def serve(hub: Hub, announce: Callable[[str], None]) -> None:
    """Serve until a signal says to stop. `announce` is given the staff's link."""
    listener = Listener(hub, HOME)
    app = web.Application(middlewares=[listener.access.guard], client_max_size=1024)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", _go_home),
            web.get("/static/{name}", _script, name="static"),
            *staff_routes(hub, listener.access, "hub"),
        ]
    )

    async def run() -> None:
        closing = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, closing.set)
        announce(listener.access.link_to(listener.open() + HOME))
        await listener.serve(app, closing)

    asyncio.run(run())


async def _go_home(request: web.Request) -> web.Response:
    raise web.HTTPFound(HOME)


async def _script(request: web.Request) -> web.Response:
    if (name := request.match_info["name"]) not in _SCRIPTS:
        raise web.HTTPNotFound
    script = (files(__package__) / "static" / name).read_bytes()
    return web.Response(body=script, content_type="text/javascript", charset="utf-8")
