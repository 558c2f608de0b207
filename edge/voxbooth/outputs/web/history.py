"""The history's routes. A worker process makes each answer: see history/worker.py."""

import asyncio
import contextlib
import sys
from datetime import date, timedelta
from typing import get_args

import msgspec
from aiohttp import web

from voxbooth.history.job import Job, Page, Table
from voxbooth.history.rendering import download_name, message_page
from voxbooth.outputs.base import Booth
from voxbooth.outputs.web.streams import deliver

DEFAULT_DAYS = 30
# One is made at a time, so that the history never takes more than one core.
MAX_JOBS = 8


class History:
    def __init__(self, booth: Booth) -> None:
        self._booth = booth
        self._turn = asyncio.Lock()
        self._jobs = 0

    async def summary(self, request: web.Request) -> web.StreamResponse:
        first = None if request.query else date.today() - timedelta(days=DEFAULT_DAYS - 1)
        return await self._answer(request, "summary", first)

    async def search(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, "search")

    async def download(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, msgspec.convert(request.match_info["table"], Table))

    async def _answer(
        self, request: web.Request, page: Page, default_first: date | None = None
    ) -> web.StreamResponse:
        if self._booth.log_dir is None:
            return self._refusal(404, "This monitor keeps no log. Start it with --log-dir.")
        try:
            first, last = _day(request, "from") or default_first, _day(request, "to")
        except ValueError:
            return self._refusal(400, "Write each day as YYYY-MM-DD.")
        if first and last and first > last:
            first, last = last, first  # Two days name one period, whichever comes first.
        job = Job(
            page=page,
            log_dir=str(self._booth.log_dir),
            first=first,
            last=last,
            query=request.query.get("id", ""),
            decimal_comma="decimal_comma" in request.query,
        )
        if self._jobs >= MAX_JOBS:
            busy = self._refusal(503, "The history is busy. Try again in a moment.")
            busy.headers["Retry-After"] = "5"
            return busy
        self._jobs += 1
        try:
            async with self._turn:
                response = await _run(request, job, self._booth.snapshot.booth)
        finally:
            self._jobs -= 1
        if response is None:
            return self._refusal(500, "The history failed. Choose fewer days.")
        return response

    def _refusal(self, status: int, message: str) -> web.Response:
        page = message_page(message)
        return web.Response(status=status, text=page, content_type="text/html")


def _day(request: web.Request, name: str) -> date | None:
    text = request.query.get(name)
    return date.fromisoformat(text) if text else None


async def _run(request: web.Request, job: Job, booth: str) -> web.StreamResponse | None:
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
            return None
        response = _response(int(status), job, booth)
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


def _response(status: int, job: Job, booth: str) -> web.StreamResponse:
    response = web.StreamResponse(status=status)
    response.content_type = "text/html"
    if status == 200 and job.page in get_args(Table):
        response.content_type = "text/csv"
        name = download_name(booth, job.page, job.first, job.last)
        response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    response.charset = "utf-8"
    return response
