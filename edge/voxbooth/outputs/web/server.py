"""The web server's life: it has a thread and an event loop of its own."""

import asyncio
import os
import socket
import ssl
import threading

from aiohttp import web

from voxbooth.core.errors import VoxboothError
from voxbooth.core.file_names import as_unicode
from voxbooth.core.records import Phonation, Record
from voxbooth.core.snapshot import Pages
from voxbooth.outputs.base import Booth
from voxbooth.outputs.web.access import Access
from voxbooth.outputs.web.connection import ADMISSION_S, Connection
from voxbooth.outputs.web.site import Site
from voxbooth.settings.credentials import load_certificate
from voxbooth.settings.outputs import split_listen


class WebServer:
    def __init__(self, booth: Booth) -> None:
        host, port = split_listen(booth.settings.web.listen or "")
        access = Access(booth, host, port)
        self._booth = booth
        self._site = Site(booth, access)
        self._tls = _tls_context(booth)
        self._socket = _listen(host, port)
        token_file = access.own_token_file
        booth.pages = Pages(
            _address(host, self._socket.getsockname()[1], secure=self._tls is not None),
            as_unicode(token_file) if token_file else None,
        )
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="web server", daemon=True)
        self._thread.start()

    def send(self, record: Record) -> None:
        if isinstance(record, Phonation):
            self._loop.call_soon_threadsafe(self._site.note, record)

    def close(self) -> None:
        self._booth.pages = None
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self) -> None:
        with self._runner:
            self._runner.run(self._serve())

    async def _serve(self) -> None:
        runner = web.AppRunner(self._site.app, handler_cancellation=True, shutdown_timeout=0.2)
        await runner.setup()
        server = runner.server
        assert server
        listener = await self._loop.create_server(
            lambda: Connection(server),
            sock=self._socket,
            ssl=self._tls,
            ssl_handshake_timeout=ADMISSION_S if self._tls else None,
        )
        await self._closing.wait()
        listener.close()
        for connection in server.connections:
            if connection.transport:
                connection.transport.abort()  # A live view never ends by itself.
        await runner.cleanup()


def _address(host: str, port: int, *, secure: bool) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"{'https' if secure else 'http'}://{f'[{name}]' if ':' in name else name}:{port}"


def _tls_context(booth: Booth) -> ssl.SSLContext | None:
    settings = booth.settings.web
    if not (settings.certificate_file and settings.key_file):
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    load_certificate(booth.config_path, context, settings.certificate_file, settings.key_file)
    return context


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:  # A name that cannot be encoded is a TypeError.
        number = getattr(error, "errno", None) or 0
        raise VoxboothError(
            f"Cannot listen on {host}:{port}: {os.strerror(number) if number > 0 else error}. "
            "Choose a free port above 1023 on an address of this machine. Under systemd, run "
            "deploy/install.sh again, which allows the network."
        ) from error
