"""Makes one history page for the web server, in a process of its own.

Reading a year's log in one of the monitor's threads would hold Python's lock against the scoring
loop for seconds, and the monitor would keep the memory. The job comes on standard input. Standard
output is a line with the HTTP status, then the body.
"""

import os
import sys
from pathlib import Path
from typing import TextIO

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.reports import pages, staff_pages
from voxbooth.reports.job import Job
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.referrals import find_referrals
from voxbooth.reports.rendering import message_page
from voxbooth.reports.search import NotFoundError, search_void_too
from voxbooth.reports.spreadsheet import make_sheet


def answer(job: Job, out: TextIO) -> None:
    logs = Logs([Path(job.log_dir)], show_erased=job.page == "erase")
    period = Period(job.first, job.last)
    if job.page in ("visits", "phonations", "participants"):
        sheet = make_sheet(logs, period, job.page)
        out.write("200\n")
        sheet.write(out, decimal_comma=job.decimal_comma)
    else:
        status, page = _page(job, logs, period)
        out.write(f"{status}\n{page}")


def _page(job: Job, logs: Logs, period: Period) -> staff_pages.Answer:
    models = [Path(path) for path in job.models]
    if job.page == "summary":
        return 200, pages.summary_page(logs, period, served=True, decimal_comma=job.decimal_comma)
    if job.page == "search":
        return _found(logs, job.query, period, models)
    if job.page == "correct":
        return staff_pages.correct(logs, job)
    if job.page == "erase":
        return staff_pages.erase(logs, job)
    referrals = find_referrals(logs, period)
    if job.page == "referral_pages" and referrals:
        visits = [each.visit for each in referrals]
        return 200, pages.printable_pages(logs, visits, served=True, models=models)
    return 200, staff_pages.referrals_page(referrals, period, served=True)


def _found(logs: Logs, query: str, period: Period, models: list[Path]) -> staff_pages.Answer:
    matches, void = search_void_too(logs, query, period), logs.amendments.void
    if matches.only is None:
        return 200 if matches.visits else 404, pages.matches_page(query, matches, void)
    if matches.only.id in void:
        return 200, staff_pages.correction_page(logs, matches.only)
    return 200, pages.printable_page(logs, matches.only, served=True, models=models)


def main() -> None:
    os.nice(19)
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
        try:
            answer(job, out)
        except VoxboothError as error:
            status = 404 if isinstance(error, NotFoundError) else 500
            out.write(f"{status}\n{message_page(str(error))}")


if __name__ == "__main__":
    main()
