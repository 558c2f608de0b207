"""Makes one of the staff's pages for the web server, in a process of its own.

In one of the monitor's threads, a long question would hold Python's lock against the scoring loop,
and the monitor would keep the memory. The job comes on standard input. Standard output is a line
with the HTTP status, and then the body. After a form, the body is what to tell staff.
"""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import IO

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.reports import staff_forms, staff_pages
from voxbooth.reports.job import Job, Table
from voxbooth.reports.rendering import message_page
from voxbooth.reports.search import NotFoundError
from voxbooth.reports.spool import spool, unspool
from voxbooth.reports.spreadsheet import table_rows
from voxbooth.store.opening import open_index
from voxbooth.store.period import Period


def answer(job: Job, out: IO[bytes]) -> None:
    try:
        # Nothing is written until the log has been let go, since a browser may read slowly.
        with open_index([Path(job.log_dir)], may_be_empty=job.served == "hub") as index:
            if job.form:
                status, body = 200, staff_forms.FORMS[job.path](index, job, job.form)
            elif job.path.endswith(".csv"):
                table = msgspec.convert(Path(job.path).stem, Table)
                rows = table_rows(index, Period(job.first, job.last), table)
                file, status, body = spool(rows, decimal_comma=job.decimal_comma), 200, None
            else:
                status, body = staff_pages.PAGES[job.path](index, job)
    except VoxboothError as error:
        status = 404 if isinstance(error, NotFoundError) else 500
        body = str(error) if job.form else message_page(str(error), job.served)
    out.write(b"%d\n" % status)
    if body is None:
        unspool(file, out)
    else:
        out.write(body.encode())


def main() -> None:
    os.nice(19)
    gc.disable()  # This process ends soon, and a long page would spend a sixth of its time on it.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # The browser has gone, which is no fault.
    answer(msgspec.json.decode(sys.stdin.buffer.read(), type=Job), sys.stdout.buffer)


if __name__ == "__main__":
    main()
