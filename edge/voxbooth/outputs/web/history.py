"""The history's routes. A worker process makes each answer: see history/worker.py."""

import asyncio
import contextlib
import sys
from datetime import date, timedelta
from pathlib import Path

import msgspec
from aiohttp import web

from voxbooth.history.job import Job, Page
from voxbooth.outputs.web.streams import deliver

DEFAULT_DAYS = 30
# One is made at a time, so that the history never takes more than one core.
MAX_JOBS = 8


class History:
    def __init__(self, log_dir: Path | None) -> None:
        self._log_dir = log_dir
        self._turn = asyncio.Lock()
        self._jobs = 0

    async def summary(self, request: web.Request) -> web.StreamResponse:
        first = None if request.query else date.today() - timedelta(days=DEFAULT_DAYS - 1)
        return await self._answer(request, "summary", first)

    async def search(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, "search")

    async def phonations(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, "phonations")

    async def participants(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, "participants")

    async def _answer(
        self, request: web.Request, page: Page, first: date | None = None
    ) -> web.StreamResponse:
        if self._log_dir is None:
            raise web.HTTPNotFound(text="This monitor keeps no log. Start it with --log-dir.")
        job = Job(
            page=page,
            log_dir=str(self._log_dir),
            first=_day(request, "from") or first,
            last=_day(request, "to"),
            query=request.query.get("id", ""),
            decimal_comma="decimal_comma" in request.query,
        )
        if job.first and job.last and job.first > job.last:
            raise web.HTTPBadRequest(text="The first day is after the last. Swap them.")
        if self._jobs >= MAX_JOBS:
            raise web.HTTPServiceUnavailable(
                text="The history is busy. Try again in a moment.", headers={"Retry-After": "5"}
            )
        self._jobs += 1
        try:
            async with self._turn:
                return await _run(request, job)
        finally:
            self._jobs -= 1


def _day(request: web.Request, name: str) -> date | None:
    text = request.query.get(name)
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise web.HTTPBadRequest(text=f"Write '{name}' as YYYY-MM-DD.") from None


async def _run(request: web.Request, job: Job) -> web.StreamResponse:
    pipe = asyncio.subprocess.PIPE
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "voxbooth.history.worker", stdin=pipe, stdout=pipe
    )
    assert worker.stdin
    assert worker.stdout
    try:
        worker.stdin.write(msgspec.json.encode(job))
        worker.stdin.close()
        status = await worker.stdout.readline()
        if not status:
            raise web.HTTPInternalServerError(text="The history failed. Choose fewer days.")
        response = _response(int(status), job)
        await response.prepare(request)
        while chunk := await worker.stdout.read(2**16):
            if not await deliver(request, response, chunk):
                return response
        if await worker.wait() and request.transport:
            request.transport.abort()  # Half a file must not pass for a whole one.
        return response
    finally:
        with contextlib.suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()


def _response(status: int, job: Job) -> web.StreamResponse:
    response = web.StreamResponse(status=status)
    if status >= 500:
        response.content_type = "text/plain"
    elif job.page in ("summary", "search"):
        response.content_type = "text/html"
    else:
        response.content_type = "text/csv"
        response.headers["Content-Disposition"] = f'attachment; filename="{job.page}.csv"'
    response.charset = "utf-8"
    return response
