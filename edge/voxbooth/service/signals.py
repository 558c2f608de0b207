"""What signals do to a running monitor."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from voxbooth.service.booth import RunningBooth


class Signals:
    """Handlers take no lock, since they run between any two steps of the main thread."""

    def __init__(self, booth: RunningBooth) -> None:
        self.reload_wanted = False
        self._booth = booth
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

    def _handle(self, number: int, frame: object) -> None:
        terminal_closed = self._had_terminal and not os.isatty(2)
        if number == signal.SIGHUP and not terminal_closed:
            self.reload_wanted = True
            return
        self._booth.stop_reason = signal.Signals(number).name
        # A read of standard input could wait for ever; taken up again, it now finds an end.
        # Raising from here instead could tear a library's clean-up in half.
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
