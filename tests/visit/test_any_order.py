"""Visitors, strangers, staff, touches, timeouts and restarts, in any order.

The test keeps its own account of who stands at the booth and who made each take. People answer
truthfully, and need some seconds to change places. Where nothing can be touched, only a voice or a
long pause can show a change, so there each newcomer sounds somewhat unlike the last.
"""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.made_up_takes import glided, held, held_long, read
from tests.support.staged_desk import StagedDesk
from voxbooth.core.records import Phonation, Response, TakeRecord, Visit, Window
from voxbooth.visit.conclusion import conclude
from voxbooth.visit.desk import Desk

SCORES = st.sampled_from([0.1, 0.55, 0.9])
PAUSES = st.sampled_from([0.5, 1.5, 3, 8])


class Hall(RuleBasedStateMachine):
    @initialize(can_touch=st.booleans(), steps=st.integers(1, 3), measures=st.booleans())
    def open(self, can_touch, steps, measures):
        tasks = ["vowel", "sentence", *["questions"] * can_touch][:steps]
        self.reads = "sentence" in tasks
        tasks += ["longest_vowel", "glide"] * measures
        self.booth, self.can_touch = StagedDesk(tasks, can_touch=can_touch), can_touch
        self.person, self.codes = 0, 0
        self.made_by, self.languages, self.unanswered = {}, {}, set()
        self.code_set_during = {}
        """By code, the visit that was open when staff set it and did not move it."""

    @property
    def voice(self):
        return 0.0 if self.can_touch else 3.0 * self.person

    @property
    def owner(self):
        """Who made the takes of the open visit."""
        visit = self.booth.desk.visit
        return self.made_by[visit.takes[0].record.id] if visit and visit.takes else self.person

    def say(self, take, after_s):
        self.made_by[take.record.id] = self.person
        self.booth.say(take, after_s)

    @rule(away_s=st.sampled_from([3, 9, 15, 40]))
    def somebody_else_steps_up(self, away_s):
        if self.booth.screen == "confirm":
            self.booth.wait(10)  # Nobody answers for what another person said.
        self.person += 1
        self.booth.wait(away_s)

    @rule(score=SCORES, reason=st.sampled_from([None, None, "noisy", "too_short"]), after_s=PAUSES)
    def hold_a_vowel(self, score, reason, after_s):
        self.booth.wait(after_s)
        before = self.booth.turn
        self.say(held(score, reason, voice=self.voice), 0)
        may_be_an_uh = len(self.booth.rules.steps) > 1 and (reason == "too_short" or after_s < 2.5)
        assert may_be_an_uh or self.booth.turn.serial != before.serial, "a try was met with silence"

    @rule(score=SCORES, reason=st.sampled_from([None, None, "echo"]), after_s=PAUSES)
    def read_aloud(self, score, reason, after_s):
        self.booth.wait(after_s)
        shown = self.booth.turn.shown and self.booth.turn.remaining > 0.3 and self.booth.turn.shown
        self.say(read(score, reason, voice=self.voice), 0)
        assert not shown or self.booth.turn.shown == shown, "talk cleared a result"

    @precondition(lambda self: self.booth.screen == "exercise")
    @rule(reason=st.sampled_from([None, None, "too_short"]), after_s=PAUSES)
    def do_the_exercise(self, reason, after_s):
        """A newcomer may do this too, once they have read the prompt and breathed in."""
        is_glide = self.booth.desk.visit.step.name == "glide"
        if self.owner != self.person:
            after_s += 4 if self.can_touch or not is_glide else 13
        take = glided(reason=reason) if is_glide else held_long(reason=reason, voice=self.voice)
        self.say(take, after_s)

    @precondition(lambda self: self.can_touch)
    @rule(choice=st.integers(0, 2))
    def touch(self, choice):
        prompt = self.booth.turn.prompt
        buttons = prompt.buttons if prompt else ("start", "done", "more-time")
        button = buttons[choice % len(buttons)] if self.owner == self.person else "start"
        self.booth.press(button)
        self.note_answers()

    @precondition(lambda self: self.can_touch and self.owner == self.person)
    @rule(choice=st.sampled_from(["no", "yes", "three_weeks_or_more"]))
    def answer(self, choice):
        self.booth.do("choose", choice)
        self.note_answers()

    def note_answers(self):
        for record in self.booth.records:
            if isinstance(record, Response):
                self.made_by.setdefault(record.id, self.person)

    @precondition(lambda self: self.can_touch and self.owner == self.person)
    @rule()
    def choose_german(self):
        visit = self.booth.desk.visit
        if visit and visit.takes:
            self.booth.do("choose_language", "de")
            if "sentence" not in visit.decision().assessment.basis:
                self.languages[visit.id] = "de"

    @rule(move=st.booleans())
    def staff_set_a_code(self, move):
        self.codes += 1
        before, visit = self.booth.turn, self.booth.desk.visit
        self.booth.do("set_code", code := f"P{self.codes}")
        after = self.booth.turn
        assert (after.prompt, after.shown) == (before.prompt, before.shown)
        assert (after.participant, after.next_participant) == (before.participant, code)
        if move and visit:
            assert self.booth.do("move_code")
            assert self.booth.turn.participant == code
        elif visit:
            self.code_set_during[code] = visit.id

    @rule(duration_s=st.sampled_from([2, 11, 25, 400]))
    def time_passes(self, duration_s):
        self.booth.wait(duration_s)

    @rule(is_killed=st.booleans())
    def restart(self, is_killed):
        booth, visit = self.booth, self.booth.desk.visit
        if not is_killed:
            booth.do("stop")
        elif visit and visit.takes:
            recovered = conclude(visit.records, ending="interrupted")
            assert recovered.verdict == visit.decision().assessment.verdict
            booth.records.append(recovered)
            self.languages[visit.id] = None
        booth.desk = Desk(booth.rules)

    @precondition(lambda self: self.booth.desk.visit)
    @rule()
    def the_microphone_is_lost(self):
        if self.owner == self.person:
            self.booth.do("go_deaf")

    @invariant()
    def an_open_visit_never_looks_free(self):
        turn, visit = self.booth.turn, self.booth.desk.visit
        assert (turn.prompt is not None) == (visit is not None)
        assert not (turn.prompt and turn.shown)
        assert visit is None or "start" in turn.prompt.buttons

    @invariant()
    def a_result_is_shown_only_if_its_visitor_stayed_and_was_never_in_doubt(self):
        for visit in self.booth.visits:
            assert not (visit.shown and visit.ending == "left")
            assert visit.shown or visit.id != self.booth.turn.shown

    @invariant()
    def nothing_passes_from_one_person_to_another(self):
        takes = {at.id: at for at in self.booth.records if isinstance(at, TakeRecord)}
        for visit in self.booth.visits:
            own = [at for at in visit.takes if takes[at].reason != "other_voice"]
            assert len({self.made_by[take] for take in own}) <= 1
            assert {takes[take].visit for take in visit.takes} <= {visit.id}
            assert self.code_set_during.get(visit.participant) != visit.id
            assert visit.language == self.languages.get(visit.id, "en")
        codes = [visit.participant for visit in self.booth.visits if visit.participant]
        assert len(codes) == len(set(codes))

    @invariant()
    def nothing_falls_back_in_silence(self):
        for visit in self.booth.visits:
            if self.reads and visit.basis == ("vowel",):
                assert visit.ending != "finished"
            assert (visit.priority is not None) == (visit.verdict == "refer") == bool(visit.grounds)
            assert (
                visit.verdict == "refer" or (visit.score or 0) < visit.threshold or not visit.score
            )
            if visit.verdict == "typical" and visit.ending in ("failed", "silence"):
                assert "sentence" not in {part.task for part in visit.left_out}

    def teardown(self):
        if hasattr(self, "booth"):
            self.booth.do("stop")
            records = self.booth.records
            listed = [take for at in records if isinstance(at, Visit) for take in at.takes]
            assert listed == [at.id for at in records if isinstance(at, TakeRecord)]
            vowels = {at.visit for at in records if isinstance(at, Phonation)}
            assert {at.visit for at in records if isinstance(at, Window)} <= vowels


TestHall = Hall.TestCase
TestHall.settings = settings(max_examples=150, stateful_step_count=30)
