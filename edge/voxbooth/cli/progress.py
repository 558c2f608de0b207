"""How far a long batch has come, on standard error."""

import sys
from time import monotonic

import click

from voxbooth.reports.rendering import span

_FIRST_AFTER_S = 2.0
_LOGGED_EVERY_S = 30.0


class Progress:
    """One line that is rewritten at a terminal, and elsewhere a new line twice a minute."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._started_s = self._logged_s = monotonic()
        self._is_live = sys.stderr.isatty()
        self._is_shown = False

    def advance(self) -> None:
        self._done += 1
        now_s = monotonic()
        spent_s = now_s - self._started_s
        if self._done == self._total or spent_s < _FIRST_AFTER_S:
            return
        left = span(spent_s / self._done * (self._total - self._done))
        line = f"{self._done} of {self._total} done, about {left} to go."
        if self._is_live:
            click.echo(f"\r{line}\x1b[K", err=True, nl=False)
            self._is_shown = True
        elif now_s - self._logged_s >= _LOGGED_EVERY_S:
            click.echo(line, err=True)
            self._logged_s = now_s

    def clear(self) -> None:
        """Take the line off the terminal. Call it before anything else is printed."""
        if self._is_shown:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._is_shown = False
