"""The visit's rules, step by step. tests/monitor/test_one_result.py tries them at random."""

import pytest

from tests.support.made_up_log import phonation, sentence
from voxbooth.core.languages import SENTENCES
from voxbooth.core.records import Visit, Window
from voxbooth.screening.visit import Rules, Visits


class Booth:
    """Says what is on the screen by the verdict of a visit, or the reason of a take."""

    def __init__(self):
        self.visits = Visits(
            Rules(result_s=20, code_lapse_s=300, language="en", sentences=SENTENCES)
        )
        self.records = {}

    def hold(self, now_s, held_s):
        for at_s in (0, held_s):
            self.note(self.visits.add(Window(at_s, 0.5, 0.5), now_s))

    def say(self, now_s, *args, **fields):
        take = phonation(*args, **fields)
        self.hold(now_s, take.duration_s - 0.26)
        self.note(self.visits.add(take, now_s))
        return self.screen(now_s)

    def begin(self, now_s, score, **known):
        """Hold a vowel where a sentence is asked for."""
        self.hold(now_s, 3)
        self.note(
            self.visits.add(phonation(score, severity=9.0), now_s, asks_sentence=True, **known)
        )
        return self.screen(now_s)

    def read(self, now_s, *args, **fields):
        self.note(
            self.visits.add_sentence(sentence(*args, **fields), self.visits.expectation, now_s)
        )
        return self.screen(now_s)

    def note(self, records):
        self.records |= {each.id: each for each in records if not isinstance(each, Window)}

    def screen(self, now_s):
        self.note(self.visits.tick(now_s))
        if prompt := self.visits.turn(now_s).prompt:
            return f"read ({prompt.reason})" if prompt.reason else "read"
        shown = self.records.get(self.visits.turn(now_s).shown)
        return shown and (shown.verdict if isinstance(shown, Visit) else shown.reason)

    def ended(self, *names):
        visits = [each for each in self.records.values() if isinstance(each, Visit)]
        return [tuple(getattr(visit, name) for name in names) for visit in visits]


@pytest.fixture
def booth():
    return Booth()


def test_an_answer_ends_the_visit_and_no_later_take_joins_it(booth):
    assert [booth.say(0, reason="noisy"), booth.say(5, 0.9, cpps_db=8.0)] == ["noisy", "refer"]
    assert booth.say(10, 0.1) == "typical"
    assert booth.ended("score", "cpps_db", "basis") == [
        (0.9, 8.0, ("vowel",)),
        (0.1, None, ("vowel",)),
    ]
    assert [len(takes) for (takes,) in booth.ended("takes")] == [2, 1]


def test_three_spoilt_takes_are_a_retry_with_no_measures(booth):
    shown = [booth.say(now_s, reason="too_short", cpps_db=9.0) for now_s in (0, 10, 20)]
    assert shown == ["too_short", "too_short", "retry"]
    assert booth.ended("reason", "score", "cpps_db", "basis") == [("too_short", None, None, ())]


def test_the_next_person_does_not_inherit_two_retries(booth):
    booth.say(0, reason="noisy")
    booth.say(5, reason="noisy")
    assert booth.say(50, reason="too_short") == "too_short"
    assert booth.ended("verdict", "reason") == [("retry", "noisy")]


@pytest.mark.parametrize(
    "act",
    [
        lambda booth: booth.hold(1, 0),
        lambda booth: booth.visits.hear_sound(1),
        lambda booth: booth.visits.set_code("P2", 1),
        lambda booth: booth.visits.set_code(None, 1),
        lambda booth: booth.visits.done(1),
    ],
)
def test_any_sign_of_the_next_person_clears_typical(booth, act):
    assert booth.say(0, 0.1) == "typical"
    act(booth)
    assert booth.screen(1) is None


def test_a_referral_stays_for_its_time_through_short_sounds(booth):
    booth.say(0, 0.9)
    booth.visits.hear_sound(1)
    assert [booth.say(now_s, reason="too_short") for now_s in (2, 4, 6)] == ["refer"] * 3
    assert [booth.screen(now_s) for now_s in (19.9, 20, 26)] == ["refer", "retry", None]


def test_a_referral_gives_way_to_a_vowel_that_is_long_enough_for_a_verdict(booth):
    booth.say(0, 0.9)
    booth.hold(5, 1.0)
    assert booth.screen(5) is None


def test_a_slow_reader_gets_more_time_but_nobody_gets_a_cleared_result_back(booth):
    booth.say(0, 0.9)
    booth.visits.more_time(15)
    assert booth.screen(34) == "refer"
    booth.visits.more_time(36)
    assert booth.screen(36) is None


def test_a_code_goes_on_one_visit_and_lapses_unused(booth):
    booth.visits.set_code("P1", 0)
    for now_s, reason in ((299, "noisy"), (310, None), (315, None)):
        booth.say(now_s, reason=reason)
    booth.visits.set_code("P2", 400)
    booth.say(700)
    assert booth.ended("participant") == [("P1",), (None,), (None,)]
    assert booth.visits.code_state == "lapsed"


def test_a_machine_uses_up_neither_a_code_nor_an_attempt(booth):
    booth.visits.set_code("P1", 0)
    assert [booth.say(now_s, reason="too_long") for now_s in (61, 122, 183)] == [None] * 3
    assert booth.say(190, reason="noisy") == "noisy"
    booth.say(195)
    assert booth.ended("participant") == [("P1",)]


def test_the_language_is_the_visits(booth):
    booth.visits.choose_language("de", 0)
    booth.say(5, reason="noisy")
    booth.say(10, 0.9)
    assert booth.visits.turn(11).language == "de"
    booth.say(15)  # The German speaker left without Done.
    booth.visits.choose_language("es", 20)  # The last result is still up.
    booth.visits.done(21)
    booth.say(40)
    booth.visits.choose_language("de", 100)  # This one never tries.
    booth.say(200)
    assert booth.ended("language") == [("de",), ("en",), ("es",), ("en",)]


def test_the_sentence_decides_and_nothing_is_told_before_it(booth):
    assert (booth.begin(0, 0.1), booth.ended("id")) == ("read", [])
    assert booth.read(6, 0.6, severity=44.0) == "refer"
    assert booth.ended("score", "threshold", "severity", "basis", "speech_cpps_db", "end_s") == [
        (0.6, 0.6, 44.0, ("vowel", "sentence"), 7.5, 9.0)
    ]


def test_a_spoilt_sentence_gets_advice_and_the_whole_time_once(booth):
    booth.begin(0, 0.9)
    assert [booth.read(9, reason="echo"), booth.screen(18)] == ["read (echo)"] * 2
    assert booth.read(18, reason="noisy") == "refer"
    assert booth.ended("basis", "speech_f0_hz", "reason") == [(("vowel",), None, None)]


@pytest.mark.parametrize(("talks_until_s", "told_s"), [(0, 10), (12, 14), (60, 25)])
def test_talk_extends_the_wait_within_a_bound(booth, talks_until_s, told_s):
    booth.begin(0, 0.1)
    for now_s in range(told_s):
        if now_s < talks_until_s:
            booth.visits.hear_talk(now_s)
        assert booth.screen(now_s) == "read"
    assert booth.screen(told_s) == "typical"


def test_a_vowel_that_outlasts_skip_and_the_wait_gives_no_second_verdict(booth):
    booth.begin(0, 0.9)
    booth.hold(9, 1)
    booth.note(booth.visits.skip(9))
    booth.screen(12)
    assert booth.begin(13, 0.1) == "refer"
    assert [(score, len(takes)) for score, takes in booth.ended("score", "takes")] == [(0.9, 2)]


def test_a_stranger_sees_nothing_of_the_visit_before_and_inherits_nothing(booth):
    booth.visits.set_code("P1", 0)
    booth.visits.choose_language("de", 0)
    booth.begin(1, 0.9)
    assert booth.begin(8, 0.1, is_visitors=False) == "read"
    assert booth.read(12, 0.2) == "typical"
    assert booth.ended("verdict", "participant", "language") == [
        ("refer", "P1", "de"),
        ("typical", None, "en"),
    ]


def test_a_language_chosen_at_the_prompt_changes_the_sentence_for_that_visit_alone(booth):
    booth.begin(0, 0.1)
    booth.visits.choose_language("de", 9)
    assert booth.visits.turn(18).prompt.sentence == SENTENCES["de"]
    booth.read(18)
    booth.say(25)
    assert booth.ended("language") == [("de",), ("en",)]


def test_reading_on_does_not_clear_ones_own_result(booth):
    booth.begin(0, 0.1)
    booth.read(5, 0.1)
    booth.visits.hear_sound(7)
    assert booth.say(8, reason="too_short") == "typical"
    booth.visits.hear_sound(12)
    assert (booth.screen(12), booth.screen(60), len(booth.ended("id"))) == (None, None, 1)


def test_reading_that_passes_for_a_vowel_leaves_the_prompt_up_and_no_record(booth):
    booth.begin(0, 0.1)
    for record in (Window(0, 0.5, 0.5), Window(2, 0.5, 0.5), phonation(reason="no_vowel")):
        assert booth.visits.add(record, 4) == []
    assert booth.read(6, 0.9) == "refer"
