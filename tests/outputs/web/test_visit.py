import pytest

from tests.support.made_up_log import MODEL, phonation
from voxbooth.core.snapshot import Snapshot
from voxbooth.outputs.web.visit import Visit


@pytest.fixture
def visit():
    return Visit(result_s=20)


def view(visit, now_s, state="waiting", since_s=0, **fields):
    known = {"booth": "b", "run": "r", "microphone": "m", "model": MODEL, "threshold": 0.5}
    known |= {"min_duration_s": 1.0, "last_audio_monotonic_s": now_s}
    return visit.view(Snapshot(state=state, **known | fields), state != "deaf", since_s, now_s)


def screens(visit, *takes):
    shown = []
    for now_s, take in takes:
        visit.note(take, now_s)
        shown.append(view(visit, now_s)["screen"])
    return shown


def test_a_result_shows_its_short_id_and_no_score_and_then_clears(visit):
    visit.note(phonation(0.87, id="abcdef12" * 4), 10)
    shown = view(visit, 29)
    assert (shown["screen"], shown["id"], shown["unsaved"]) == ("refer", "ABCDEF12", False)
    assert 0.87 not in shown.values()
    assert view(visit, 30)["screen"] == "waiting"


def test_a_slow_reader_gets_more_time_but_nobody_gets_a_cleared_result_back(visit):
    visit.note(phonation(), 0)
    visit.extend(15)
    assert view(visit, 34)["screen"] == "typical"
    visit.extend(36)
    assert view(visit, 36)["screen"] == "waiting"


def test_a_screen_that_connects_later_gets_no_earlier_result(visit):
    visit.note(phonation(), 10)
    assert view(visit, 12, since_s=11)["screen"] == "waiting"
    assert view(visit, 12, since_s=9)["screen"] == "typical"


def test_the_next_voice_removes_the_result_for_good(visit):
    visit.note(phonation(), 10)
    assert view(visit, 10.1, "holding", last_audio_monotonic_s=9.9)["screen"] == "typical"
    assert view(visit, 12, "holding")["screen"] == "holding"
    assert view(visit, 12.3)["screen"] == "holding", "the ring waits for the new result"
    assert view(visit, 14)["screen"] == "waiting"


def test_the_ring_is_never_full_before_the_shortest_phonation(visit):
    assert view(visit, 1, "holding", held_s=1.5)["progress"] == 0.5
    assert view(visit, 1, "holding", held_s=4, min_duration_s=4)["progress"] == 0.8


def test_the_third_retry_in_a_row_sends_the_visitor_to_staff(visit):
    reasons = ("too_short", "unsteady", "no_vowel", "noisy")
    takes = [(10 * index, phonation(reason=reason)) for index, reason in enumerate(reasons)]
    assert screens(visit, *takes) == ["retry", "retry", "staff", "staff"]
    assert screens(visit, (55, phonation(reason="noisy"))) == ["retry"]


@pytest.mark.parametrize(
    "between",
    [(20, phonation()), (200, phonation(reason="noisy")), (20, phonation(participant="P2"))],
)
def test_an_answer_or_another_visitor_starts_the_count_again(visit, between):
    retry = phonation(reason="noisy")
    shown = screens(visit, (0, retry), (10, retry), between, (between[0] + 5, retry))
    assert "staff" not in shown


def test_a_machine_is_no_visitor(visit):
    assert view(visit, 0, "holding", held_s=61)["screen"] == "waiting"
    assert (
        screens(visit, *[(now_s, phonation(reason="too_long")) for now_s in (1, 2, 3)])
        == ["waiting"] * 3
    )
    assert screens(visit, (4, phonation(reason="noisy"))) == ["retry"]


def test_a_result_says_that_it_is_not_saved_until_the_disk_has_it(visit):
    visit.note(phonation(saved=False), 0)
    assert view(visit, 1, faults={"log": "Slow."})["unsaved"]
    assert not view(visit, 2)["unsaved"]
    visit.note(phonation(saved=None), 3)
    assert view(visit, 4)["unsaved"]


def test_the_meter_runs_from_the_noise_floor_to_full_scale(visit):
    levels = [view(visit, 0, level_dbfs=dbfs, noise_floor_dbfs=-60) for dbfs in (-65, -30, 0)]
    assert [shown["level"] for shown in levels] == [0, 0.5, 1]


def test_a_research_verdict_is_never_shown(visit):
    assert screens(visit, (0, phonation(verdict="paralysis"))) == ["waiting"]


def test_a_deaf_booth_keeps_a_verdict_but_invites_no_retry(visit):
    visit.note(phonation(), 0)
    shown = view(visit, 1, "deaf")
    assert (shown["screen"], shown["deaf"]) == ("typical", True)
    visit.note(phonation(reason="interrupted"), 2)
    assert view(visit, 3, "deaf") == {"screen": "deaf"}
