"""How long `voxbooth report` and `export` take over five years of a booth with 200 visits a day.

python -m tests.benchmarks.history [COMMAND...]    # all four unless given
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.made_up_log import MadeUpLog, fill_busy_booth

DAYS, TAKES_A_DAY = 1830, 200
COMMANDS = ("report", "export", "export --by-visit", "export --by-participant")


def measure(arguments, output):
    started_s = time.perf_counter()
    with output.open("wb") as file:
        process = subprocess.Popen([sys.executable, "-m", "voxbooth", *arguments], stdout=file)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(
        f"{' '.join(arguments[:-2]):24}{time.perf_counter() - started_s:5.1f} s wall"
        f"{usage.ru_utime + usage.ru_stime:6.1f} s CPU{usage.ru_maxrss / 1024:6.0f} MB of memory"
        f"{output.stat().st_size / 1e6:6.1f} MB written"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        log = MadeUpLog(Path(folder, "log"))
        fill_busy_booth(log, datetime(2021, 1, 1), DAYS, lambda day: TAKES_A_DAY)
        size_mb = sum(path.stat().st_size for path in log.folder.iterdir()) / 1e6
        print(f"{DAYS * TAKES_A_DAY} visits of one take in a log of {size_mb:.0f} MB")
        for command in sys.argv[1:] or COMMANDS:
            measure([*command.split(), "--log-dir", str(log.folder)], Path(folder, "output"))


if __name__ == "__main__":
    main()
