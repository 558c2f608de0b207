"""How long `voxbooth erase` takes in a year's log, laid out in files as a monitor leaves them."""

import os
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from tests.benchmarks.history import TAKES_A_DAY, measure
from tests.support.made_up_log import MadeUpLog, fill_busy_booth
from voxbooth.log.layout import file_name
from voxbooth.settings.schema import LogSettings

DAYS = 365


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        log = MadeUpLog(Path(folder, "log"))
        for number in range(1, DAYS + 1):
            day = datetime(2025, 1, 1) + timedelta(days=number)
            log.path = lambda kind, n=number, day=day: log.folder / file_name(kind, n, day)
            fill_busy_booth(log, day, 1, lambda day: TAKES_A_DAY, seed=number)
        once = log.take(day, participant="ONCE")["visit"]
        old = log.old_take(day, participant="OLD")
        log.window(day, once)
        line = log.path("window").read_bytes().replace(once.encode(), b"0" * 32)
        for number in range(5):
            path = log.folder / file_name("window", number + 1, day)
            path.write_bytes(line * int(LogSettings().max_windows_mb * 1e6 / 5 / len(line)))
        size_mb = sum(path.stat().st_size for path in log.folder.iterdir()) / 1e6
        print(f"{DAYS * TAKES_A_DAY} visits in {size_mb:.0f} MB. P7 came every week.")
        for query in ("ONCE", old["participant"], "P7"):
            measure(["erase", query, "--yes", "--log-dir", str(log.folder)], Path(folder, "output"))


if __name__ == "__main__":
    main()
