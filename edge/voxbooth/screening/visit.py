"""One person's turn: which takes belong to it, when it ends, and what they are shown.

Nothing here reads a clock, starts a thread or touches a disk. Each call is given the time, in
seconds that never run backwards, and returns the records that it gives rise to.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from voxbooth.core.records import (
    RETRY,
    TYPICAL,
    CodeState,
    Phonation,
    Reason,
    Sentence,
    Visit,
    Window,
)
from voxbooth.core.snapshot import Prompt, Turn
from voxbooth.screening.conclusion import conclude
from voxbooth.screening.speech import may_be_reading

MOST_ATTEMPTS = 3
PATIENCE_S = 30.0
"""After this long without a sound or a touch, the person has left."""
LANGUAGE_LAPSE_S = 60.0
SENTENCE_WAIT_S = 10.0
LONGEST_WAIT_S = 25.0
"""Talk extends the wait for a sentence to this and no further, since a hall may never be quiet."""
_AFTER_TALK_S = 3.0
# A reader who pauses has their result early, and must not clear it by reading on.
_READING_ON_S = 6.0
_SHORTEST_EARNEST_S = 1.0


class Rules(NamedTuple):
    """What the site's settings decide."""

    result_s: float = 20.0
    code_lapse_s: float = 300.0
    min_duration_s: float = 1.0
    language: str | None = None
    sentences: Mapping[str, str] = {}
    """What to read, by language."""


class Expectation(NamedTuple):
    """The sentence that is due."""

    visit: str
    language: str | None


@dataclass
class _Wait:
    """For a sentence."""

    until_s: float
    at_most_until_s: float
    reason: Reason | None

    @classmethod
    def begun(cls, now_s: float, reason: Reason | None = None) -> "_Wait":
        return cls(now_s + SENTENCE_WAIT_S, now_s + LONGEST_WAIT_S, reason)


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
    takes: list[Phonation | Sentence] = field(default_factory=list)
    held_from_s: float | None = None
    """The first window of the vowel that is being held, in the stream's own time."""
    is_last_take: bool = False
    wait: _Wait | None = None
    doubtful: list[Window] = field(default_factory=list)
    """Windows of a sound that may be reading. They leave no record unless it proves a vowel."""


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
        self._reading_on_until_s = -math.inf

    @property
    def expectation(self) -> Expectation | None:
        visit = self._visit
        return Expectation(visit.id, visit.language) if visit and visit.wait else None

    def add(
        self,
        record: Window | Phonation,
        now_s: float,
        *,
        asks_sentence: bool = False,
        is_visitors: bool = True,
    ) -> list[Window | Phonation | Visit]:
        """Return the screener's record with its visit named, and any visit that has ended.

        With `asks_sentence`, an answered vowel does not end its visit. `is_visitors` says whether
        a vowel that comes in place of the sentence may be the same person's.
        """
        ended = self.tick(now_s)
        visit = self._visit = self._visit or _UnderWay(self._code, now_s)
        visit.active_s = now_s
        if isinstance(record, Window):
            return [*ended, *self._add_window(visit, record, now_s)]
        windows, visit.doubtful, visit.held_from_s = visit.doubtful, [], None
        if (visit.wait or now_s < self._reading_on_until_s) and may_be_reading(record):
            return [*ended, *(self.end() if visit.is_last_take or not visit.takes else [])]
        self._latest, self._reading_on_until_s = None, -math.inf
        if visit.wait and not is_visitors and record.reason != "too_long":
            ended += self.end()
            visit = self._visit = _UnderWay(None, now_s, is_last_take=visit.is_last_take)
        return [
            *ended,
            *(replace(window, visit=visit.id) for window in windows),
            *(
                self._add_in_place_of_sentence(visit, record, now_s)
                if visit.wait
                else self._add_take(visit, record, now_s, asks_sentence)
            ),
        ]

    def add_sentence(
        self, sentence: Sentence, expected: Expectation, now_s: float
    ) -> list[Sentence | Visit]:
        """One that was read for a prompt that has gone meanwhile leaves no record."""
        ended, visit = self.tick(now_s), self._visit
        if not (visit and visit.wait) or expected.visit != visit.id:
            return [*ended]
        sentence = replace(sentence, visit=visit.id)
        visit.takes.append(sentence)
        if not sentence.reason:  # Another may have been chosen while it was being scored.
            visit.language = expected.language
        elif not visit.wait.reason:
            visit.wait, visit.active_s = _Wait.begun(now_s, sentence.reason), now_s
            return [sentence]
        self._reading_on_until_s = now_s + _READING_ON_S
        return [sentence, *self.skip(now_s)]

    def hear_talk(self, now_s: float) -> None:
        """A sentence may be under way, and is waited for."""
        if wait := self._visit and self._visit.wait:
            wait.until_s = min(max(wait.until_s, now_s + _AFTER_TALK_S), wait.at_most_until_s)

    def hear_sound(self, now_s: float) -> None:
        """A long, loud sound may be an attempt that the screener does not recognise."""
        if self._visit is None and now_s >= self._reading_on_until_s:
            self._latest = None

    def skip(self, now_s: float) -> list[Visit]:
        """Wait no longer for a sentence."""
        if wait := self._visit and self._visit.wait:
            wait.until_s = wait.at_most_until_s = min(now_s, wait.until_s)
        return self.tick(now_s)

    def tick(self, now_s: float) -> list[Visit]:
        """Let time pass."""
        visit, ended = self._visit, []
        if visit and now_s - visit.active_s >= PATIENCE_S:
            ended = self.end()
        # A vowel that is being held is waited for, or its rest would begin another visit.
        elif visit and visit.wait and now_s >= visit.wait.until_s and visit.held_from_s is None:
            ended = [self._end_shown(now_s)]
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
        visit = self._visit
        if visit:
            visit.active_s = now_s
        if visit and visit.wait:
            visit.language, visit.wait = language, _Wait.begun(now_s, visit.wait.reason)
        else:
            self._language = _Choice(language, now_s)
        return ended

    def more_time(self, now_s: float) -> list[Visit]:
        """Give a slow reader the whole time again. What has cleared stays cleared."""
        ended = self.tick(now_s)
        visit = self._visit
        if visit and visit.wait:
            visit.wait, visit.active_s = _Wait.begun(now_s, visit.wait.reason), now_s
        elif shown := self._call or self._latest:
            shown.until_s = now_s + self.rules.result_s
            if visit:
                visit.active_s = now_s
        return ended

    def done(self, now_s: float) -> list[Visit]:
        """The person is leaving. A vowel that is being held is still theirs."""
        ended = self.tick(now_s)
        self._call = self._latest = None
        self._reading_on_until_s = -math.inf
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
            prompt=self._prompt(visit, now_s) if visit else None,
        )

    def _prompt(self, visit: _UnderWay, now_s: float) -> Prompt | None:
        if visit.wait is None:
            return None
        return Prompt(
            sentence=self.rules.sentences.get(visit.language or ""),
            reason=visit.wait.reason,
            remaining=round(max(0.0, visit.wait.until_s - now_s) / SENTENCE_WAIT_S, 2),
        )

    def _add_window(self, visit: _UnderWay, window: Window, now_s: float) -> list[Window]:
        if visit.held_from_s is None:
            visit.held_from_s = window.t_s
        held_s = window.t_s - visit.held_from_s
        if held_s >= _SHORTEST_EARNEST_S:
            self._reading_on_until_s = -math.inf
        visit.doubtful.append(window)
        if visit.wait or now_s < self._reading_on_until_s:
            return []
        self._latest = None
        self._give_way(held_s)
        windows, visit.doubtful = visit.doubtful, []
        return [replace(each, visit=visit.id) for each in windows]

    def _add_in_place_of_sentence(
        self, visit: _UnderWay, take: Phonation, now_s: float
    ) -> list[Phonation | Visit]:
        if take.reason != "too_long":
            take = replace(take, visit=visit.id, participant=visit.code and visit.code.value)
            visit.takes.append(take)
        return [take, *(self.end() if visit.is_last_take else [self._end_shown(now_s)])]

    def _add_take(
        self, visit: _UnderWay, take: Phonation, now_s: float, asks_sentence: bool
    ) -> list[Phonation | Visit]:
        if take.reason == "too_long":  # A machine, which must not use up a code or an attempt.
            return [take, *(self.end() if visit.is_last_take or not visit.takes else [])]
        if self._code and self._code is visit.code:
            self._code, self.code_state = None, "used"
        chosen, self._language = self._language, None
        visit.language = chosen.value if chosen else visit.language or self.rules.language
        take = replace(take, visit=visit.id, participant=visit.code.value if visit.code else None)
        visit.takes.append(take)
        if take.verdict == RETRY:
            self._give_way(take.duration_s or 0.0)
            if len(visit.takes) < MOST_ATTEMPTS:
                self._latest = _Shown(take.id, visit.language, now_s + self.rules.result_s)
                return [take, *(self.end() if visit.is_last_take else [])]
        elif asks_sentence and not visit.is_last_take:
            visit.wait, self._call = _Wait.begun(now_s), None
            return [take]
        return [take, self._end_shown(now_s)]

    def _end_shown(self, now_s: float) -> Visit:
        (result,) = self.end()
        shown = _Shown(result.id, result.language, now_s + self.rules.result_s)
        if result.verdict == TYPICAL:
            self._call, self._latest = None, shown
        elif result.verdict == RETRY and self._call:
            self._latest = shown
        else:
            self._call = shown
        return result

    def _give_way(self, held_s: float) -> None:
        """An attempt that is long enough for a verdict is the next person's turn."""
        if held_s >= max(self.rules.min_duration_s, _SHORTEST_EARNEST_S):
            self._call = None
