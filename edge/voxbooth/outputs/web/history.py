"""The staff's routes, for a booth and a hub alike. reports/worker.py makes each answer."""

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import date
from pathlib import Path
from typing import TypeVar, get_args
from urllib.parse import urlencode

import msgspec
from aiohttp import web
from msgspec.structs import replace

from voxbooth.core.file_names import as_unicode
from voxbooth.outputs.web.access import Access, Host
from voxbooth.outputs.web.streams import deliver
from voxbooth.reports.cards import booth_models
from voxbooth.reports.job import TERM_DAYS, Form, Job, Served, Table
from voxbooth.reports.rendering import download_name, message_page
from voxbooth.store import kept, roster
from voxbooth.store.layout import version_of
from voxbooth.store.period import Period, last_days

# One is made at a time, so that the history never takes more than one core.
MAX_JOBS = 8
MAX_UPLOAD_BYTES = 10_000_000
_MOST_MESSAGES = 32
_DAYS_SHOWN = {
    "/history": 30,
    **dict.fromkeys(("/referrals", "/referrals/pages"), 1),
    **dict.fromkeys(("/programme", "/summary", "/roster.json"), TERM_DAYS),
}
"""How many days a page shows, up to today, unless staff choose others."""
_FORMS = ("/correct", "/erase", "/programme", "/search")
_DOWNLOADS = tuple(f"/{table}.csv" for table in get_args(Table))
_PAGES = dict.fromkeys((*_DAYS_SHOWN, *_FORMS, *_DOWNLOADS, "/follow", "/booths"))
_Result = TypeVar("_Result")


def staff_routes(host: Host, access: Access, served: Served = "booth") -> list[web.RouteDef]:
    history = History(host, served)
    return [
        *(web.get(path, history.show, allow_head=False) for path in _PAGES),
        *(web.post(path, history.change) for path in _FORMS),
        web.get("/recordings/{name}", history.play),
        web.post("/acknowledge", history.acknowledge),
        web.get("/session", access.confirm),
        web.post("/login", access.log_in),
        web.post("/logout", access.log_out, name="logout"),
    ]


class History:
    def __init__(self, host: Host, served: Served) -> None:
        self._host = host
        self._served: Served = served
        self._turn = asyncio.Lock()
        self._jobs: set[asyncio.Task[object]] = set()
        self._messages: dict[str, str] = {}
        """What became of each form, until the page that follows it has shown that."""

    async def show(self, request: web.Request) -> web.StreamResponse:
        told = self._messages.pop(request.query.get("told", ""), "")
        job = replace(self._job(request), told=told)
        # The operator's page asks after every visit, and most booths have no roster.
        if job.path == "/roster.json" and not version_of(Path(job.log_dir, roster.FILE_NAME)):
            return web.json_response([])

        async def work() -> web.StreamResponse:
            async with _working(job) as (status, worker):
                response = _response(status, job, self._host.settings.booth or socket.gethostname())
                await _pass_on(worker, request, response)
                return response

        return await self._in_turn(work)

    async def change(self, request: web.Request) -> web.StreamResponse:
        """Answer a form with another page's address, so that Back and reload send nothing again."""
        query, form = await self._form(request)
        job = replace(self._job(request), query=query, form=form)
        status, told = await self._carry_out(job)
        key, is_erased = os.urandom(8).hex(), job.path == "/erase" and status == 200
        earlier = [] if is_erased else [*self._messages.items()][-_MOST_MESSAGES:]
        self._messages = dict([*earlier, (key, told)])
        asked = {"id": query} if query and not is_erased else {}
        raise web.HTTPSeeOther(f"{job.path}?{urlencode(asked | {'told': key})}")

    async def play(self, request: web.Request) -> web.StreamResponse:
        folder = self._host.log_dir
        if not (path := folder and kept.path_of(folder, request.match_info["name"])):
            raise web.HTTPNotFound
        return web.FileResponse(path, headers={"Content-Type": "audio/wav"})

    async def acknowledge(self, request: web.Request) -> web.Response:
        """For the operator's page, which stays where it is, and shows the text of a failure."""
        status, told = await self._carry_out(replace(self._job(request), form=Form()))
        return web.Response(status=204) if status == 200 else web.Response(status=status, text=told)

    async def _carry_out(self, job: Job) -> tuple[int, str]:
        async def work() -> tuple[int, str]:
            async with _working(job) as (status, worker):
                return status, (await worker.communicate())[0].decode()

        return await self._in_turn(work)

    async def _in_turn(self, work: Callable[[], Awaitable[_Result]]) -> _Result:
        """A job goes on though its browser leaves, since a killed one loses the index's work."""
        if len(self._jobs) >= MAX_JOBS:
            busy = self._refusal(web.HTTPServiceUnavailable, "The history is busy. Try again soon.")
            busy.headers["Retry-After"] = "5"
            raise busy

        async def in_turn() -> _Result:
            async with self._turn:
                return await work()

        task = asyncio.create_task(in_turn())
        self._jobs.add(task)
        task.add_done_callback(self._jobs.discard)
        try:
            return await asyncio.shield(task)
        except ChildProcessError:
            raise self._refusal(web.HTTPInternalServerError, "The history failed.") from None

    def _job(self, request: web.Request) -> Job:
        host = self._host
        if host.log_dir is None:
            raise self._refusal(
                web.HTTPNotFound, "This monitor keeps no log. Start it with --log-dir."
            )
        try:
            period = _period(request)
        except ValueError:
            raise self._refusal(web.HTTPBadRequest, "Write each day as YYYY-MM-DD.") from None
        return Job(
            path=request.path,
            served=self._served,
            log_dir=str(host.log_dir),
            models=tuple(map(str, booth_models(host.settings, host.config_path, host.state_dir))),
            first=period.first,
            last=period.last,
            query=request.query.get("id", ""),
            decimal_comma="decimal_comma" in request.query,
        )

    async def _form(self, request: web.Request) -> tuple[str, Form]:
        try:
            fields = dict(await request.clone(client_max_size=MAX_UPLOAD_BYTES).post())
            query, upload = fields.pop("id", ""), fields.pop("file", None)
            form = msgspec.convert(fields, Form)
            if isinstance(upload, web.FileField):
                form = replace(form, file_name=as_unicode(upload.filename), file=upload.file.read())
            return msgspec.convert(query, str), form
        except web.HTTPRequestEntityTooLarge:
            problem = f"That file is over {MAX_UPLOAD_BYTES // 10**6} MB. Save the roster alone."
        except (ValueError, LookupError):
            problem = "That form was not understood. Open the page again."
        raise self._refusal(web.HTTPBadRequest, problem)

    def _refusal(self, kind: type[web.HTTPException], message: str) -> web.HTTPException:
        return kind(text=message_page(message, self._served), content_type="text/html")


def _period(request: web.Request) -> Period:
    texts = (request.query.get(name) for name in ("from", "to"))
    first, last = (date.fromisoformat(text) if text else None for text in texts)
    if first and last:
        return Period(min(first, last), max(first, last))  # Whichever comes first.
    # With both boxes emptied, the history shows everything.
    is_emptied = request.path == "/history" and "from" in request.query
    if first or last or is_emptied or request.path not in _DAYS_SHOWN:
        return Period(first, last)
    return last_days(_DAYS_SHOWN[request.path])


@contextlib.asynccontextmanager
async def _working(job: Job) -> AsyncIterator[tuple[int, asyncio.subprocess.Process]]:
    """Yield a worker's HTTP status, once it has let go of the log, and the worker."""
    pipe = asyncio.subprocess.PIPE
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "voxbooth.reports.worker", stdin=pipe, stdout=pipe
    )
    assert worker.stdin
    assert worker.stdout
    try:
        worker.stdin.write(msgspec.json.encode(job))
        worker.stdin.close()
        if not (status := await worker.stdout.readline()):
            raise ChildProcessError
        yield int(status), worker
    finally:
        with contextlib.suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()


async def _pass_on(
    worker: asyncio.subprocess.Process, request: web.Request, response: web.StreamResponse
) -> None:
    assert worker.stdout
    if request.transport is None or request.transport.is_closing():
        return
    await response.prepare(request)
    while chunk := await worker.stdout.read(2**16):
        if not await deliver(request, response, chunk):
            return
    if await worker.wait() and request.transport:
        request.transport.abort()  # Half a file must not pass for a whole one.


def _response(status: int, job: Job, name: str) -> web.StreamResponse:
    response = web.StreamResponse(status=status)
    response.content_type = "text/html"
    if status == 200 and job.path in _DOWNLOADS:
        response.content_type = "text/csv"
        file_name = download_name(name, job.path[1:].removesuffix(".csv"), job.first, job.last)
        response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    elif status == 200 and job.path.endswith(".json"):
        response.content_type = "application/json"
    response.charset = "utf-8"
    return response
