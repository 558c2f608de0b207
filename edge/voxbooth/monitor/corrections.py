"""The thread that takes up staff's corrections, and finishes an erasure that was cut short."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from voxbooth.monitor.booth import RunningBooth
from voxbooth.store.amendments import AmendmentWatch
from voxbooth.store.erasing import is_unfinished
from voxbooth.store.reader import LogError, LogReader

LOOK_EVERY_S = 0.5
RETRY_S = 60.0
CLOSING_S = 2.0


def clear(folder: Path, *options: str) -> None:
    """Run index/clearing.py as a process, so that the index never holds up scoring.

    It waits its turn behind any command that holds the log. Raises LogError.
    """
    command = [sys.executable, "-P", "-m", "voxbooth.store.clearing", str(folder), *options]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise LogError(f"The log's index cannot be cleared: {error.strerror}.") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LogError(cause or "Clearing the log's index was cut short.")


class Corrections:
    def __init__(self, log: LogReader, booth: RunningBooth) -> None:
        self._log = log
        self._booth = booth
        self._watch = AmendmentWatch(log)
        self._closing = threading.Event()
        self.thread = threading.Thread(target=self._run, name="corrections", daemon=True)

    def close(self) -> None:
        self._closing.set()
        self.thread.join(CLOSING_S)

    def _run(self) -> None:
        retry_at_s = 0.0
        while not self._closing.wait(LOOK_EVERY_S):
            with suppress(LogError):  # The log's own fault says why.
                self._booth.recent.amend(self._watch.current())
            if time.monotonic() < retry_at_s:
                continue
            try:
                if is_unfinished(self._log):
                    clear(self._log.folder)
            except LogError as error:
                self._booth.fault("erasure", f"An erasure is unfinished. {error}")
                retry_at_s = time.monotonic() + RETRY_S
            else:
                self._booth.recover("erasure")
