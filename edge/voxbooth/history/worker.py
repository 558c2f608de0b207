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
from voxbooth.history import pages
from voxbooth.history.job import Job
from voxbooth.history.logs import Logs, Period
from voxbooth.history.participants import read_period
from voxbooth.history.spreadsheet import write_csv


def answer(job: Job, out: TextIO) -> None:
    logs, period = Logs([Path(job.log_dir)]), Period(job.first, job.last)
    if job.page == "summary":
        out.write("200\n" + pages.summary_page(logs, period, served=True))
    elif job.page == "search":
        matches = pages.search(logs, job.query, period)
        page = pages.printable_page(logs, matches, served=True)
        out.write(f"{200 if matches else 404}\n{page or pages.matches_page(job.query, matches)}")
    else:
        results, participants = read_period(logs, period)
        out.write("200\n")
        write_csv(
            out,
            results,
            participants,
            by_participant=job.page == "participants",
            decimal_comma=job.decimal_comma,
        )


def main() -> None:
    os.nice(19)
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
        try:
            answer(job, out)
        except VoxboothError as error:
            out.write(f"500\n{error}")


if __name__ == "__main__":
    main()
