"""The visit's rules, given a clock and a lock, so that the scorer and the pages can share them."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol, cast

from voxbooth.core.languages import SENTENCES
from voxbooth.core.questionnaire import Questionnaire
from voxbooth.core.records import CodeState, Record
from voxbooth.core.snapshot import Press, Turn
from voxbooth.model.policy import Policy
from voxbooth.settings.schema import Settings
from voxbooth.visit.desk import Desk, Rules
from voxbooth.visit.open_visit import Sounds
from voxbooth.visit.tasks import TASKS
from voxbooth.visit.tasks.base import Script, Task
from voxbooth.visit.tasks.permission import PERMISSION

_STALLED_S = 1.0
_RELOADING_PAGE_S = 5.0
# The journal and the events outlive the retention of results, so these never name the code.
_CODE_EVENTS: dict[CodeState, str] = {
    "set": "A participant code was set.",
    "used": "The participant code went on a visit.",
    "ended": "The participant code was ended.",
    "lapsed": "The participant code lapsed with no visit.",
    "dropped": "The restart dropped a participant code that had no result yet. Set it again.",
}


class _Booth(Protocol):
    settings: Settings
    live: bool

    def emit(self, record: Record, unix_s: float | None = None) -> None: ...

    def event(self, event: str, message: str, *, state: str) -> None: ...

    def count(self, name: str) -> None: ...


class Step(NamedTuple):
    """What to listen for. When any of it changes, the listening begins anew."""

    visit: str
    task: Task
    language: str | None
    level_db: float | None
    """Of the visitor's voice."""
    passage: str | None
    """What they were given to read."""


class Reception:
    """Any thread may use it, and nothing here blocks."""

    def __init__(self, booth: _Booth, model: str, policy: Policy) -> None:
        self.has_terminal = False
        """Whether the live display is up."""
        self.has_log = False
        """Whether there is anywhere to keep recordings."""
        self.may_stall = True
        """Whether the input can fall behind the clock, as a pipe can and a file cannot."""
        self.step: Step | None = None
        """That of the open visit, once it has a take."""
        self.may_listen = not booth.settings.screening.consent
        self.questionnaire = Questionnaire()
        """It is taken up with the next settings."""
        self._booth = booth
        self._model, self._policy = model, policy
        self._page_seen_monotonic_s = self._touch_seen_monotonic_s = -math.inf
        self._followed: object = None
        self._desk = Desk(Rules((), policy, model))
        self._lock = threading.Lock()
        self._code_state: CodeState | None = None
        self._heard_s, self._heard_monotonic_s, self._stalled_s = 0.0, time.monotonic(), 0.0

    @contextmanager
    def desk(self, unix_s: float | None = None) -> Iterator[Desk]:
        """Lend the desk, with its clock set. The records that it makes are stamped `unix_s`."""
        # Records are queued under the lock, so that a visit never overtakes its takes.
        with self._lock:
            self._follow_settings()
            self._desk.tick(self._now_s())
            yield self._desk
            records, self._desk.records = self._desk.records, []
            for record in records:
                self._booth.emit(record, unix_s)
            self._follow_desk()

    @property
    def turn(self) -> Turn:
        with self.desk() as desk:
            return desk.turn()

    def use(self, model: str, policy: Policy) -> None:
        """Decide the next visit with these."""
        with self._lock:
            self._model, self._policy, self._followed = model, policy, None

    def note_page(self, *, can_touch: bool) -> None:
        """A visitor's page is open now. One that was ever touched can be, for as long as it is."""
        now_s = time.monotonic()
        self._page_seen_monotonic_s = now_s
        if can_touch or now_s - self._touch_seen_monotonic_s < _RELOADING_PAGE_S:
            self._touch_seen_monotonic_s = now_s

    def hear_until(self, position_s: float) -> None:
        """A file is read faster than it was spoken, so its audio gives its time."""
        if not self._booth.live:
            with self._lock:
                self._stalled_s = self._now_s() - self._heard_s
                self._heard_s, self._heard_monotonic_s = position_s, time.monotonic()

    def press(self, button: Press, serial: int | None = None) -> None:
        """`serial` is that of the screen that was touched."""
        with self.desk() as desk:
            if serial in (None, desk.serial):
                desk.press(button)

    def choose(self, choice: str, serial: int | None = None) -> None:
        with self.desk() as desk:
            if serial in (None, desk.serial):
                desk.choose(choice)

    def choose_language(self, language: str) -> None:
        with self.desk() as desk:
            desk.choose_language(language)

    def set_code(self, code: str | None) -> None:
        with self.desk() as desk:
            desk.set_code(code)

    def move_code(self) -> bool:
        with self.desk() as desk:
            return desk.move_code()

    def take_sounds(self, visit: str) -> Sounds:
        """Hand over what may be kept of an ended visit. It needs no lock, so it cannot wait."""
        return self._desk.to_keep.pop(visit, [])

    def tick(self) -> None:
        with self.desk():
            pass

    def close(self) -> None:
        with self.desk() as desk:
            desk.stop()

    def _follow_desk(self) -> None:
        visit, before, state = self._desk.visit, self.step, self._desk.codes.state
        self.step, self.may_listen = None, self._desk.may_listen
        if visit and (first := visit.first_step_take):
            passage = self._desk.rules.script.sentences.get(visit.language or "")
            level_db = first.record.level_dbfs
            self.step = Step(visit.id, visit.step, visit.language, level_db, passage)
            if visit.place and not (before and before[:2] == self.step[:2]):
                self._booth.count(f"{visit.step.record_type.__struct_config__.tag}s_asked")
        if state and state != self._code_state:
            self._code_state = state
            self._booth.event("code", _CODE_EVENTS[state], state=state)

    def _follow_settings(self) -> None:
        """A server is not a screen: a booth with none may have a server for its metrics."""
        settings, since_s = self._booth.settings, time.monotonic() - _RELOADING_PAGE_S
        has_page = self._page_seen_monotonic_s > since_s
        has_screen = self.has_terminal or has_page
        can_touch = self._touch_seen_monotonic_s > since_s
        if self._followed == (followed := (id(settings), has_screen, has_page, can_touch)):
            return
        self._followed, self._settings = followed, settings  # Held, so that its id stays its own.
        at_hand = {"nothing": True, "a screen": has_screen, "touch": can_touch, None: False}
        listed = settings.screening.task_names
        steps = [
            task
            for task in TASKS.values()
            if (task.name in listed if listed else at_hand[task.default_with])
            and task.suits(self._policy)
            and (has_page or task.accepts != "touch")
        ]
        steps += [PERMISSION] * (settings.recordings.keep and self.has_log and can_touch)
        has_words = settings.web.listen or (self.has_terminal and len(steps) > 1)
        self._desk.rules = Rules(
            steps=steps,
            policy=self._policy,
            model=self._model,
            script=Script(
                SENTENCES | settings.screening.sentences,
                self.questionnaire,
                cast(dict[str, str], settings.screening.consent),
            ),
            language=settings.screening.language or (settings.web.language if has_words else None),
            can_touch=can_touch,
            result_s=settings.web.result_s,
            code_lapse_s=settings.web.participant_lapse_s,
        )

    def _now_s(self) -> float:
        if self._booth.live:
            return time.monotonic()
        stalling_s = time.monotonic() - self._heard_monotonic_s - _STALLED_S
        return self._heard_s + self._stalled_s + max(0.0, stalling_s) * self.may_stall
