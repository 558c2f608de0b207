"""The history's routes. A worker process makes each answer: see reports/worker.py."""

import asyncio
import contextlib
import sys
from datetime import date, timedelta
from typing import get_args

import msgspec
from aiohttp import web

from voxbooth.core.errors import VoxboothError
from voxbooth.log.reader import LogReader
from voxbooth.outputs.base import Booth
from voxbooth.outputs.mqtt.bookmark import Bookmark
from voxbooth.outputs.web.access import Access
from voxbooth.outputs.web.streams import deliver
from voxbooth.reports.cards import booth_models
from voxbooth.reports.job import Action, Job, Page, Table
from voxbooth.reports.rendering import download_name, message_page

DEFAULT_DAYS = 30
# One is made at a time, so that the history never takes more than one core.
MAX_JOBS = 8


class _Form(msgspec.Struct):
    id: str = ""
    action: Action | None = None
    code: str = ""
    agreed: str = ""


def staff_routes(booth: Booth, access: Access) -> list[web.RouteDef]:
    history = History(booth)
    return [
        web.get("/history", history.summary, allow_head=False),
        web.get("/search", history.search, allow_head=False),
        web.get("/referrals", history.referrals, allow_head=False),
        web.get("/referrals/pages", history.referrals, allow_head=False),
        web.get("/correct", history.correct, allow_head=False),
        web.post("/correct", history.correct),
        web.get("/erase", history.erase, allow_head=False),
        web.post("/erase", history.erase),
        web.get(
            "/{table:visits|phonations|participants}.csv",
            history.download,
            allow_head=False,
        ),
        web.post("/login", access.log_in),
        web.post("/logout", access.log_out, name="logout"),
    ]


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

    async def referrals(self, request: web.Request) -> web.StreamResponse:
        page: Page = "referral_pages" if request.path.endswith("/pages") else "referrals"
        today = None if request.query.get("from") or request.query.get("to") else date.today()
        return await self._answer(request, page, today, today)

    async def correct(self, request: web.Request) -> web.StreamResponse:
        return await self._answer(request, "correct")

    async def erase(self, request: web.Request) -> web.StreamResponse:
        if request.method == "POST" and (log_dir := self._booth.log_dir):
            with contextlib.suppress(VoxboothError):  # The worker says what is wrong with the log.
                await asyncio.to_thread(
                    lambda: Bookmark(self._booth.state_dir).before_erasing(LogReader(log_dir))
                )
        return await self._answer(request, "erase")

    async def _answer(
        self,
        request: web.Request,
        page: Page,
        default_first: date | None = None,
        default_last: date | None = None,
    ) -> web.StreamResponse:
        if self._booth.log_dir is None:
            return self._refusal(404, "This monitor keeps no log. Start it with --log-dir.")
        try:
            first, last = (
                _day(request, "from") or default_first,
                _day(request, "to") or default_last,
            )
        except ValueError:
            return self._refusal(400, "Write each day as YYYY-MM-DD.")
        if first and last and first > last:
            first, last = last, first  # Two days name one period, whichever comes first.
        try:
            # Only a POST has a form, so no link can change the log.
            form = msgspec.convert(dict(await request.post()), _Form)
        except (ValueError, LookupError):
            return self._refusal(400, "That form was not understood. Open the page again.")
        models = booth_models(self._booth.settings, self._booth.config_path, self._booth.state_dir)
        job = Job(
            page=page,
            log_dir=str(self._booth.log_dir),
            models=tuple(map(str, models)),
            first=first,
            last=last,
            query=form.id or request.query.get("id", ""),
            decimal_comma="decimal_comma" in request.query,
            action=form.action,
            code=form.code,
            agreed=form.agreed,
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
        sys.executable, "-P", "-m", "voxbooth.reports.worker", stdin=pipe, stdout=pipe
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
