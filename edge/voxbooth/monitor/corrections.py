"""The thread that takes up staff's corrections, and finishes an erasure that was cut short."""

import threading
import time
from contextlib import suppress

from voxbooth.log.amendments import AmendmentWatch
from voxbooth.log.erasing import finish_erasing
from voxbooth.log.reader import LogError, LogReader
from voxbooth.monitor.booth import RunningBooth

LOOK_EVERY_S = 0.5
RETRY_S = 60.0
CLOSING_S = 2.0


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
                finish_erasing(self._log)
            except LogError as error:
                self._booth.fault("erasure", f"An erasure or a correction is unfinished. {error}")
                retry_at_s = time.monotonic() + RETRY_S
            else:
                self._booth.recover("erasure")
