"""The visit's rules, given a clock and a lock, so that the scorer and the pages can share them."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from voxbooth.core.languages import SENTENCES
from voxbooth.core.records import CodeState, Phonation, Record, Sentence, Visit, Window
from voxbooth.core.snapshot import Turn
from voxbooth.screening.visit import Expectation, Rules, Visits
from voxbooth.settings.schema import Settings

_STALLED_S = 1.0
_RELOADING_PAGE_S = 5.0
# The journal and the events outlive the retention of results, so these never name the code.
_CODE_EVENTS: dict[CodeState, str] = {
    "set": "A participant code was set.",
    "used": "The participant code went on a visit.",
    "ended": "The participant code was ended.",
    "lapsed": "The participant code lapsed with no visit.",
    "dropped": "The restart dropped a participant code that was waiting. Set it again.",
}


class _Booth(Protocol):
    settings: Settings
    live: bool

    def emit(self, record: Record, unix_s: float | None = None) -> None: ...

    def event(self, event: str, message: str, *, state: str) -> None: ...


class Reception:
    """Any thread may use it, and nothing here blocks."""

    def __init__(self, booth: _Booth) -> None:
        self.has_terminal = False
        """Whether the live display is up."""
        self.may_stall = True
        """Whether the input can fall behind the clock, as a pipe can and a file cannot."""
        self._booth = booth
        self._page_seen_monotonic_s = -math.inf
        self._visits = Visits()
        self._followed: tuple[Settings, bool] | None = None
        self._lock = threading.Lock()
        self._code_state: CodeState | None = None
        self._heard_s, self._heard_monotonic_s = 0.0, time.monotonic()

    @property
    def turn(self) -> Turn:
        with self._lock:
            self._follow_settings()
            return self._visits.turn(self._now_s())

    @property
    def asks_sentence(self) -> bool:
        """Unless the settings say, only where somebody can see the prompt.

        A server is not enough: a booth with no screen may have one for its metrics.
        """
        chosen = self._booth.settings.screening.asks_sentence
        page_is_open = time.monotonic() - self._page_seen_monotonic_s < _RELOADING_PAGE_S
        return (self.has_terminal or page_is_open) if chosen is None else chosen

    @property
    def expectation(self) -> Expectation | None:
        with self._lock:
            return self._visits.expectation

    def note_page(self) -> None:
        """A visitor's page is open now."""
        self._page_seen_monotonic_s = time.monotonic()

    def hear(self, duration_s: float, *, talk: bool = False) -> None:
        """Let the time of so much audio pass."""
        with self._lock:
            self._heard_s, self._heard_monotonic_s = self._now_s() + duration_s, time.monotonic()
            if talk:
                self._visits.hear_talk(self._now_s())

    def add(self, record: Window | Phonation, unix_s: float | None = None, **known: bool) -> None:
        """`known` is as for `Visits.add`."""
        self._act(lambda now_s: self._visits.add(record, now_s, **known), unix_s)

    def add_sentence(
        self, sentence: Sentence, expected: Expectation, unix_s: float | None = None
    ) -> None:
        self._act(lambda now_s: self._visits.add_sentence(sentence, expected, now_s), unix_s)

    def skip(self) -> None:
        self._act(self._visits.skip)

    def hear_sound(self) -> None:
        with self._lock:
            self._visits.hear_sound(self._now_s())

    def tick(self) -> None:
        self._act(self._visits.tick)

    def set_code(self, code: str | None) -> None:
        self._act(lambda now_s: self._visits.set_code(code, now_s))

    def choose_language(self, language: str) -> None:
        self._act(lambda now_s: self._visits.choose_language(language, now_s))

    def more_time(self) -> None:
        self._act(self._visits.more_time)

    def done(self) -> None:
        self._act(self._visits.done)

    def close(self) -> None:
        self._act(lambda _: self._visits.end())

    def note_dropped_code(self) -> None:
        with self._lock:
            self._visits.code_state = "dropped"
        self.tick()

    def _act(
        self,
        step: Callable[[float], Sequence[Window | Phonation | Sentence | Visit]],
        unix_s: float | None = None,
    ) -> None:
        # Records are queued under the lock, so that a visit never overtakes its takes.
        with self._lock:
            self._follow_settings()
            for record in step(self._now_s()):
                self._booth.emit(record, unix_s)
            if (state := self._visits.code_state) and state != self._code_state:
                self._code_state = state
                self._booth.event("code", _CODE_EVENTS[state], state=state)

    def _follow_settings(self) -> None:
        settings = self._booth.settings
        if self._followed == (settings, self.has_terminal):
            return
        self._followed = settings, self.has_terminal
        has_words = settings.web.listen or (self.has_terminal and self.asks_sentence)
        self._visits.rules = Rules(
            result_s=settings.web.result_s,
            code_lapse_s=settings.web.participant_lapse_s,
            min_duration_s=settings.screening.min_duration_s,
            language=settings.screening.language or (settings.web.language if has_words else None),
            sentences=SENTENCES | settings.screening.sentences,
        )

    def _now_s(self) -> float:
        if self._booth.live:
            return time.monotonic()
        # A file is read faster than it was spoken, so its time is its audio's, unless it stalls.
        stalled_s = time.monotonic() - self._heard_monotonic_s - _STALLED_S
        return self._heard_s + max(0.0, stalled_s) * self.may_stall
