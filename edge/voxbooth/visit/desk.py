"""Whose turn it is: takes, touches and timeouts become the events of states.py.

Nothing here reads a clock, starts a thread or touches a disk. Call `tick` with the time, in seconds
that never run backwards, before anything else. Records collect in `records`, to be taken away.
"""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from voxbooth.core.questionnaire import in_language
from voxbooth.core.records import Ending, TakeRecord, Visit, Window
from voxbooth.core.snapshot import Press, Prompt, Turn, Wording
from voxbooth.model.policy import Policy
from voxbooth.visit.codes import NextCode
from voxbooth.visit.decide import spoilt
from voxbooth.visit.open_visit import OpenVisit, Sounds
from voxbooth.visit.ownership import sounds_unlike
from voxbooth.visit.states import TRANSITIONS, Event, State
from voxbooth.visit.tasks.base import FAULTS_OF_HOLDING, Script, Take, Task
from voxbooth.visit.tasks.permission import PERMISSION

CONFIRMING_S = 10.0
LANGUAGE_LAPSE_S = 30.0
AFTER_SOUND_S = 3.0
"""A step's time does not run out until this long after a sound."""
_DRAWN_S = 0.3
LONGEST_TALK_S = 15.0
"""Talk extends a step by this and no more, since a hall may never be quiet."""


class Rules(NamedTuple):
    """What the site's settings, its model and its screens decide. A visit keeps its first."""

    steps: Sequence[Task]
    policy: Policy
    model: str
    script: Script = Script()
    language: str | None = None
    can_touch: bool = False
    result_s: float = 20.0
    code_lapse_s: float = 300.0


class Desk:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.state = State.FREE
        self.visit: OpenVisit | None = None
        self.codes = NextCode()
        self.records: list[Window | TakeRecord | Visit] = []
        self.to_keep: dict[str, Sounds] = {}
        """By the id of each ended visit whose visitor agreed. These too are to be taken away."""
        self.serial = 0
        """Counts the screens, so that a touch that was meant for an earlier one does nothing."""
        self._now_s = 0.0
        self._entered_s, self._until_s = 0.0, math.inf
        self._doubted: Take | None = None
        self._result: Visit | None = None
        self._next_language = "", -math.inf
        self._own_voice_until_s = -math.inf
        """A sound that begins before this is the last person's, who may still be talking."""
        self._void_before_s = -math.inf
        """A sound that began before somebody pressed to start anew is nobody's for sure."""
        self._windows: list[Window] = []
        """Those of a sound whose owner is not known yet."""

    def tick(self, now_s: float) -> None:
        self._now_s = now_s
        if now_s >= self._until_s and not self._split_off_doubted():
            self._fire(self._when_time_is_up())
        if self.visit is None:
            self.codes.lapse(now_s, self.rules.code_lapse_s)
        elif not self.visit.takes:
            self.visit.policy, self.visit.model = self.rules.policy, self.rules.model
            self.visit.steps = self.visit.steps if self.visit.passed else self.rules.steps
        elif now_s > self._entered_s + _DRAWN_S and self.visit.step.accepts != "speech":
            self.visit.measure_index()  # While the visitor reads the screen, nobody waits for it.

    def hear_sound(self, *, held: bool) -> None:
        """Extend the present step's time because a sound, which may be a try, is under way."""
        if self.visit and (held or self.visit.step.accepts == "speech"):
            most_s = math.inf if held else self._entered_s + self._wait_s + LONGEST_TALK_S
            self._until_s = min(max(self._until_s, self._now_s + AFTER_SOUND_S), most_s)

    def add_window(self, window: Window) -> None:
        """Take a window's score, which may show that somebody has arrived.

        It goes out at once if it can only be a new visit's, and otherwise with its take.
        """
        if self._now_s > self._own_voice_until_s + AFTER_SOUND_S and self.may_listen:
            self._fire(Event.ARRIVAL)
        self._windows.append(window)
        self.hear_sound(held=True)
        if self.visit and not (self.visit.takes or self.visit.passed):
            self._send_windows(self.visit)

    def add(self, take: Take) -> None:
        """Give an examined take to its owner."""
        began_s = self._on_clock(take, take.record.start_s)
        is_badly_held = take.task.opens_visit and take.record.reason in FAULTS_OF_HOLDING
        may_be_talk = is_badly_held and began_s < self._own_voice_until_s
        if take.record.reason == "too_long" and self.may_listen:  # A machine uses up no try.
            self.records.append(take.record)
            if self.visit and not (self.visit.takes or self.visit.passed):
                self._fire(Event.TIMEOUT)
        elif began_s >= self._void_before_s and not may_be_talk:
            self._split_off_doubted()
            if take.task.opens_visit and self.may_listen:
                self._fire(Event.ARRIVAL)
            if self.visit and take.task in (self.visit.step, self.visit.steps[0]):
                self._place(self.visit, take._replace(language=self.visit.language), began_s)
        if not self._doubted:
            self._windows = []

    def press(self, button: Press) -> None:
        visit = self.visit
        if button == "done":
            self._fire(Event.DONE)
        elif button == "more-time" and self.state is not State.FREE:
            self._enter(self.state)
            if visit:
                visit.present_s = self._now_s
        elif button == "start":
            self._start()
        elif visit and self.state is State.CONFIRMING:
            if button == "same-person":
                self._confirm(visit, self._doubted and self._doubted._replace(vouched=True))
        elif visit and visit.step.accepts == "touch":
            self.choose(button)
        elif visit and button in visit.prompt.buttons:
            self._pass_step(visit, "skipped" if button == "skip" else "gave_up")

    def choose(self, choice: str) -> None:
        """Touch one of the choices that the step offers."""
        visit = self.visit if self.state is State.ASKING else None
        if visit and (take := visit.step.touch(visit.asking, choice)):
            self._accept(visit, take)

    def choose_language(self, language: str) -> None:
        """Set the language of the visit or the result on the screen, or else of the next visit."""
        if self.visit:
            self.visit.language = language
        elif self._result:
            self._result = replace(self._result, language=language)
        else:
            self._next_language = language, self._now_s + LANGUAGE_LAPSE_S
        self._enter(self.state)

    def set_code(self, code: str | None) -> None:
        """Make a code wait for the next visit, even if one has just begun.

        None ends an unused code.
        """
        if code is None and self.visit and not (self.visit.takes or self.codes.waiting):
            self.visit.code = None
        self.codes.set(code, self._now_s)

    def move_code(self) -> bool:
        """Put the code that waits on the visit under way, and say whether there were both."""
        if not (self.visit and self.codes.waiting):
            return False
        self.visit.code = self.codes.take()
        self.codes.note("used" if self.visit.takes else "set")
        return True

    def go_deaf(self) -> None:
        if self.visit and self.visit.step.follows:
            self._fire(Event.DEAFNESS)

    def stop(self) -> None:
        self._split_off_doubted()
        self._fire(Event.STOP)

    def turn(self) -> Turn:
        visit, result, waiting = self.visit, self._result, self.codes.waiting
        owner = visit or result
        return Turn(
            serial=self.serial,
            participant=visit.code.text if visit and visit.code else None,
            next_participant=waiting and waiting.text,
            code_state=self.codes.state,
            language=owner.language if owner else self._language,
            prompt=self._prompt(visit) if visit else None,
            notice=None if owner else self._notice,
            may_keep=PERMISSION in (*self.rules.steps, *(visit.steps if visit else ())),
            shown=result.id if result else None,
            remaining=round(min(1, (self._until_s - self._now_s) / self._wait_s), 2)
            if owner
            else 0,
        )

    @property
    def may_listen(self) -> bool:
        """Whether sound may be analysed. Where there is a notice, somebody must first agree."""
        return self.visit is not None or not self.rules.script.notice

    def _prompt(self, visit: OpenVisit) -> Prompt:
        prompt = visit.prompt
        if self.state is not State.CONFIRMING:
            return prompt
        wording = Wording("confirm", "confirm_title", "confirm_text")
        if self._doubted and not self._doubted.task.opens_visit:
            again = "confirm_next" if self._doubted.task.accepts == "speech" else "confirm_repeat"
            wording = replace(wording, next=again, passage=prompt.wording.passage)
        return replace(prompt, wording=wording, reason=None, buttons=("same-person", "start"))

    def _when_time_is_up(self) -> Event:
        if self.visit is None or self.state is State.CONFIRMING or self.visit.step.opens_visit:
            return Event.TIMEOUT
        # A touch has no voice to tell its owner by, so after a while it is asked whose it will be.
        return Event.DOUBT if self.visit.step.accepts == "touch" else Event.SILENCE

    def _place(self, visit: OpenVisit, take: Take, began_s: float) -> None:
        """Add a take to the open visit if it is surely that visitor's. Else ask, or split."""
        earlier, limits = visit.first_step_take, visit.policy.limits
        pause_s = began_s - visit.present_s
        # Doing the step again is how somebody with nothing to touch says that it was them.
        is_late = pause_s >= limits.changeover_s and not self._doubted
        is_unlike = earlier is not None and sounds_unlike(take, earlier, limits, late=is_late)
        is_another_step = take.task is not visit.step
        may_be_filler = take.record.reason in FAULTS_OF_HOLDING or pause_s < limits.changeover_s
        if is_another_step and may_be_filler and not is_unlike:
            return  # An "uhhh" before the step.
        if (earlier is None and not is_another_step) or visit.decision(take).records[
            -1
        ].reason == "faint":
            self._accept(visit, take)
        elif self._doubted and take.task is self._doubted.task:
            if is_unlike:
                self._let_in_newcomer()
            else:
                self._confirm(visit, take)
        elif is_another_step or is_unlike or (is_late and self._is_too_late(visit, pause_s)):
            can_ask = self.rules.can_touch or not take.task.opens_visit
            if can_ask and self.state is not State.CONFIRMING:
                self._doubted = take
                self._fire(Event.DOUBT)
            else:
                self._split(visit, take)
        else:
            self._accept(visit, take)

    def _is_too_late(self, visit: OpenVisit, pause_s: float) -> bool:
        """Say whether the pause before a take was so long that it may be somebody else's.

        A like voice is no proof. Where the visitor can be asked, any long pause is a doubt.
        """
        limits = visit.policy.limits
        most_s = limits.changeover_s if self.rules.can_touch else limits.absence_s
        return pause_s - visit.step.rest_s >= most_s

    def _confirm(self, visit: OpenVisit, take: Take | None) -> None:
        self._doubted, visit.present_s = None, self._now_s
        self._fire(Event.CONFIRMATION)
        if take:
            self._accept(visit, take)

    def _let_in_newcomer(self) -> None:
        self._fire(Event.UNAGREED_NEWCOMER if self.rules.script.notice else Event.NEWCOMER)

    def _split_off_doubted(self, *, is_newcomer: bool = False) -> bool:
        """Give a take that is in doubt a visit of its own, if it can begin one."""
        visit, take = self.visit, self._doubted
        if not (visit and take and take.task.opens_visit):
            return False
        self._doubted = None
        self._split(visit, take, is_newcomer=is_newcomer)
        return True

    def _split(self, visit: OpenVisit, take: Take, *, is_newcomer: bool = False) -> None:
        """End the open visit, and begin another with this take.

        A code that waits is the next person's, and so not for a voice that is much like the last.
        """
        earlier = visit.first_step_take
        is_unlike = earlier and sounds_unlike(take, earlier, visit.policy.limits, late=True)
        kept_back = None if is_newcomer or is_unlike else self.codes.take()
        self._let_in_newcomer()
        if kept_back:
            self.codes.give_back(kept_back)
        if self.visit:
            self._accept(self.visit, take)

    def _start(self) -> None:
        """Somebody has pressed to begin, or to say that the open visit is not theirs."""
        visit, doubted = self.visit, self._doubted
        if visit is None:
            # The notice is not on the screen while a result is, so this press cannot agree to it.
            self._fire(Event.DONE if self._result and not self.may_listen else Event.ARRIVAL)
            return
        if visit.code and not visit.takes:
            visit.code = None
            self.codes.note("lapsed")
        if self._split_off_doubted(is_newcomer=True):
            return
        if doubted:  # It was a stranger's, so the visitor's own result does not wait for it.
            visit.passed[doubted.task.name] = "skipped"
        self._void_before_s = self._now_s
        self._let_in_newcomer()

    def _accept(self, visit: OpenVisit, take: Take) -> None:
        if visit.code and not visit.takes:
            self.codes.note("used")
        self._send_windows(visit)
        record = visit.add(take)
        self.records.append(record)
        if record.reason == "faint":  # It may be the hall's, so it uses up no try and adds no time.
            visit.reason = record.reason
            return
        visit.present_s = self._on_clock(take, record.end_s)
        if take.task is not visit.step:  # They did an earlier step again, and said so.
            visit.present_s = self._now_s
        elif not record.reason:
            self._fire(Event.NEXT_STEP if visit.advance() else Event.LAST_STEP)
        elif visit.failures + 1 < take.task.tries:
            visit.failures, visit.reason = visit.failures + 1, record.reason
            self._fire(Event.FAILED_TRY)
        else:
            self._pass_step(visit, "failed")

    def _send_windows(self, visit: OpenVisit) -> None:
        self.records += (replace(window, visit=visit.id) for window in self._windows)
        self._windows = []

    def _pass_step(self, visit: OpenVisit, how: Ending) -> None:
        visit.passed[visit.step.name], visit.present_s = how, self._now_s
        self._fire(Event.NEXT_STEP if visit.advance() else Event.LAST_STEP)

    def _fire(self, event: Event) -> None:
        if (move := TRANSITIONS[self.state].get(event)) is None:
            return
        self._result = None
        if move.ending:
            self._end_visit(move.ending, shown=move.to is State.SHOWING)
        if move.to is State.ASKING and self.visit is None:
            self.visit, self._next_language = self._open_visit(), ("", -math.inf)
        self._enter(move.to)

    def _enter(self, state: State) -> None:
        self.state, self.serial, self._entered_s = state, self.serial + 1, self._now_s
        self._until_s = math.inf if state is State.FREE else self._now_s + self._wait_s

    def _end_visit(self, ending: Ending, *, shown: bool) -> None:
        visit, doubted = self.visit, self._doubted
        assert visit
        self.visit = self._doubted = None
        if doubted:
            self.records.append(visit.add(spoilt(doubted, "other_voice")))
        if visit.takes or visit.passed:
            self._log(visit, ending, shown=shown)
        elif visit.code:
            self.codes.give_back(visit.code)
        if shown and visit.step.accepts == "speech":
            since_s = self._now_s if ending == "silence" else visit.present_s
            self._own_voice_until_s = since_s + visit.policy.limits.changeover_s

    def _log(self, visit: OpenVisit, ending: Ending, *, shown: bool) -> None:
        if visit.code and not visit.takes:
            self.codes.note("used")
        record = visit.record(ending, shown=shown)
        self.records.append(record)
        if record.recording_kept:
            self.to_keep[record.id] = visit.sounds()
        self._result = replace(record, language=visit.language) if shown else None

    def _open_visit(self) -> OpenVisit:
        rules, notice = self.rules, self._notice
        consent = notice and hashlib.sha256(notice.encode()).hexdigest()[:12]
        known = rules.steps, rules.policy, rules.model, rules.script
        return OpenVisit(*known, self._language, self.codes.take(), self._now_s, consent)

    @property
    def _notice(self) -> str | None:
        notice = self.rules.script.notice
        return in_language(notice, self._language) if notice else None

    @property
    def _language(self) -> str | None:
        """The language of the next visit."""
        chosen, until_s = self._next_language
        return chosen if self._now_s < until_s else self.rules.language

    @property
    def _wait_s(self) -> float:
        if self.visit is None:
            return self.rules.result_s
        return CONFIRMING_S if self.state is State.CONFIRMING else self.visit.step.wait_s

    def _on_clock(self, take: Take, stream_s: float) -> float:
        return self._now_s - max(0.0, take.found_s - stream_s)
