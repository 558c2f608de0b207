"""One person's turn: which takes belong to it, when it ends, and what they are shown.

Nothing here reads a clock, starts a thread or touches a disk. Each call is given the time, in
seconds that never run backwards, and returns the records that it gives rise to.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from voxbooth.core.records import (
    RETRY,
    TYPICAL,
    CodeState,
    Phonation,
    Result,
    Visit,
    Window,
)
from voxbooth.core.snapshot import Turn

MOST_ATTEMPTS = 3
PATIENCE_S = 30.0
"""After this long without a sound or a touch, the person has left."""
LANGUAGE_LAPSE_S = 60.0
_SHORTEST_EARNEST_S = 1.0
_OF_ANY_TAKE = (
    *("booth", "time", "clock_synced", "run", "seq", "format"),
    *("verdict", "reason", "threshold", "model", "participant", "microphone", "calibration"),
)


class Rules(NamedTuple):
    """What the site's settings decide."""

    result_s: float = 20.0
    code_lapse_s: float = 300.0
    min_duration_s: float = 1.0
    language: str | None = None


def conclude(takes: Sequence[Phonation], language: str | None = None) -> Visit:
    """Return the one result of a visit's takes, given oldest first."""
    vowel = next((take for take in takes if take.verdict != RETRY), None)
    deciding = vowel or takes[-1]
    # The measures of a spoilt take describe its fault, and not the voice.
    names = Result.__struct_fields__ if vowel else _OF_ANY_TAKE
    fields = {name: getattr(deciding, name) for name in names}
    fields |= {
        "id": deciding.visit or deciding.id,
        "start_s": takes[0].start_s,
        "end_s": takes[-1].end_s,
    }
    return Visit(
        **fields,
        takes=tuple(take.id for take in takes),
        basis=("vowel",) if vowel else (),
        language=language,
    )


class _Choice(NamedTuple):
    """A code or a language that waits for a take."""

    value: str
    made_s: float


@dataclass
class _UnderWay:
    code: _Choice | None
    active_s: float
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    language: str | None = None
    takes: list[Phonation] = field(default_factory=list)
    held_from_s: float | None = None
    """The first window of the vowel that is being held, in the stream's own time."""
    is_last_take: bool = False


@dataclass
class _Shown:
    id: str
    language: str | None
    until_s: float


class Visits:
    """Groups one booth's takes into visits."""

    def __init__(self, rules: Rules | None = None) -> None:
        self.rules = rules or Rules()
        self.code_state: CodeState | None = None
        self._code: _Choice | None = None
        self._language: _Choice | None = None
        self._visit: _UnderWay | None = None
        # A call to see somebody must not be lost to a cough, so it stands in front of the rest.
        self._call: _Shown | None = None
        self._latest: _Shown | None = None

    def add(self, record: Window | Phonation, now_s: float) -> list[Window | Phonation | Visit]:
        """Return the screener's record with its visit named, and any visit that has ended."""
        ended = self.tick(now_s)
        visit = self._visit = self._visit or _UnderWay(self._code, now_s)
        visit.active_s = now_s
        self._latest = None
        if isinstance(record, Phonation):
            return [*ended, *self._add_take(visit, record, now_s)]
        if visit.held_from_s is None:
            visit.held_from_s = record.t_s
        self._give_way(record.t_s - visit.held_from_s)
        return [*ended, replace(record, visit=visit.id)]

    def hear_sound(self) -> None:
        """A long, loud sound may be an attempt that the screener does not recognise."""
        if self._visit is None:
            self._latest = None

    def tick(self, now_s: float) -> list[Visit]:
        """Let time pass."""
        left = self._visit and now_s - self._visit.active_s >= PATIENCE_S
        ended = self.end() if left else []
        if self._call and now_s >= self._call.until_s:
            self._call = None
        if self._latest and now_s >= self._latest.until_s:
            self._latest = None
        if self._visit is None:
            if self._code and now_s - self._code.made_s >= self.rules.code_lapse_s:
                self._code, self.code_state = None, "lapsed"
            if self._language and now_s - self._language.made_s >= LANGUAGE_LAPSE_S:
                self._language = None
        return ended

    def set_code(self, code: str | None, now_s: float) -> list[Visit]:
        """Put a code on the next visit, or with None end one. Either way the person changes."""
        ended = self.done(now_s)
        if code or self._code or self.code_state == "dropped":
            self.code_state = "set" if code else "ended"
        self._code = _Choice(code, now_s) if code else None
        return ended

    def choose_language(self, language: str, now_s: float) -> list[Visit]:
        """It is that of the visit under way, or else of the next one."""
        ended = self.tick(now_s)
        self._language = _Choice(language, now_s)
        if self._visit:
            self._visit.active_s = now_s
        return ended

    def more_time(self, now_s: float) -> list[Visit]:
        """Give a slow reader the whole time again. What has cleared stays cleared."""
        ended = self.tick(now_s)
        if shown := self._call or self._latest:
            shown.until_s = now_s + self.rules.result_s
            if self._visit:
                self._visit.active_s = now_s
        return ended

    def done(self, now_s: float) -> list[Visit]:
        """The person is leaving. A vowel that is being held is still theirs."""
        ended = self.tick(now_s)
        self._call = self._latest = None
        if self._visit and self._visit.held_from_s is not None:
            self._visit.is_last_take = True
            return ended
        return ended + self.end()

    def end(self) -> list[Visit]:
        """End the visit under way with the takes that it has. Nobody is there to be shown it."""
        visit, self._visit = self._visit, None
        if visit is None or not visit.takes:
            return []
        self._latest = None
        return [conclude(visit.takes, visit.language)]

    def turn(self, now_s: float) -> Turn:
        visit = self._visit
        code = self._code or (visit.code if visit else None)
        shown = next((at for at in (self._call, self._latest) if at and now_s < at.until_s), None)
        speaker = shown or visit
        language = self._language.value if self._language else speaker and speaker.language
        return Turn(
            participant=code.value if code else None,
            code_state=self.code_state,
            language=language or self.rules.language,
            shown=shown.id if shown else None,
            shown_for_s=shown.until_s - now_s if shown else 0.0,
        )

    def _add_take(self, visit: _UnderWay, take: Phonation, now_s: float) -> list[Phonation | Visit]:
        visit.held_from_s = None
        if take.reason == "too_long":  # A machine, which must not use up a code or an attempt.
            return [take, *(self.end() if visit.is_last_take or not visit.takes else [])]
        if self._code and self._code is visit.code:
            self._code, self.code_state = None, "used"
        chosen, self._language = self._language, None
        visit.language = chosen.value if chosen else visit.language or self.rules.language
        take = replace(take, visit=visit.id, participant=visit.code.value if visit.code else None)
        visit.takes.append(take)
        until_s = now_s + self.rules.result_s
        if take.verdict == RETRY:
            self._give_way(take.duration_s or 0.0)
            if len(visit.takes) < MOST_ATTEMPTS:
                self._latest = _Shown(take.id, visit.language, until_s)
                return [take, *(self.end() if visit.is_last_take else [])]
        (result,) = self.end()
        self._show(result, until_s)
        return [take, result]

    def _show(self, result: Visit, until_s: float) -> None:
        shown = _Shown(result.id, result.language, until_s)
        if result.verdict == TYPICAL:
            self._call, self._latest = None, shown
        elif result.verdict == RETRY and self._call:
            self._latest = shown
        else:
            self._call = shown

    def _give_way(self, held_s: float) -> None:
        """An attempt that is long enough for a verdict is the next person's turn."""
        if held_s >= max(self.rules.min_duration_s, _SHORTEST_EARNEST_S):
            self._call = None
