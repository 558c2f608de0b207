"""What signals do to a running monitor."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from voxbooth.service.booth import RunningBooth


class Stopped(BaseException):
    """Ends a read that could wait for ever. No handler of ordinary errors may swallow it."""


class Signals:
    """Handlers only set attributes, since they run between any two steps of the main thread."""

    def __init__(self, booth: RunningBooth) -> None:
        self.reload_wanted = False
        self._booth = booth
        self._waiting = False
        self._had_terminal = os.isatty(2)

    @contextmanager
    def handled(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Within this, a signal to stop raises Stopped."""
        self._waiting = True
        try:
            if self._booth.stop_reason:
                raise Stopped
            yield
        finally:
            self._waiting = False

    def _handle(self, number: int, frame: object) -> None:
        terminal_closed = self._had_terminal and not os.isatty(2)
        if number == signal.SIGHUP and not terminal_closed:
            self.reload_wanted = True
            return
        self._booth.stop_reason = signal.Signals(number).name
        if self._waiting:
            self._waiting = False
            raise Stopped
