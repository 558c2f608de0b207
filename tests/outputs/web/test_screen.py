import time

import pytest

from tests.support.made_up_log import MODEL, phonation
from voxbooth.core.snapshot import Snapshot
from voxbooth.outputs.web.screen import Screen
from voxbooth.screening.conclusion import conclude


@pytest.fixture
def view():
    screen = Screen(result_s=20, edition="e")

    def draw(shown=None, now_s=0, state="waiting", **fields):
        known = {"booth": "b", "run": "r", "microphone": "m", "model": MODEL, "threshold": 0.5}
        known |= {"min_duration_s": 1.0, "last_audio_monotonic_s": time.monotonic() + 600}
        return screen.view(Snapshot(state=state, **known | fields), shown, now_s)

    return draw


def visit(*args, **fields):
    return conclude([phonation(*args, saved=fields.pop("saved", True), **fields)])


def test_a_result_has_a_number_and_no_score_and_advice_has_no_number(view):
    shown = view(visit(0.87, visit="abcdef12" * 4))
    assert (shown.screen, shown.id, shown.unsaved) == ("refer", "ABCDEF12", False)
    assert "0.87" not in repr(shown)
    advice = view(phonation(reason="noisy"))
    assert (advice.screen, advice.reason, advice.id) == ("retry", "noisy", None)
    assert view(visit(reason="noisy")).screen == "staff"


def test_the_ring_waits_for_the_result_and_is_never_full_too_soon(view):
    assert view(state="holding", held_s=1.5).progress == 0.5
    assert view(state="holding", held_s=4, min_duration_s=4).progress == 0.8
    assert [view(now_s=now_s).screen for now_s in (0.3, 2)] == ["holding", "waiting"]


def test_a_machine_is_no_visitor_and_a_research_verdict_is_never_shown(view):
    assert view(state="holding", held_s=61).screen == "waiting"
    assert view(visit(verdict="paralysis")).screen == "waiting"


def test_a_result_says_that_it_is_not_saved_until_the_disk_has_it(view):
    assert view(visit(saved=False), faults={"log": "Slow."}).unsaved
    assert not view(visit(saved=False)).unsaved
    assert view(visit(saved=None)).unsaved


def test_the_meter_runs_from_the_noise_floor_to_full_scale(view):
    levels = [view(level_dbfs=dbfs, noise_floor_dbfs=-60).level for dbfs in (-65, -30, 0)]
    assert levels == [0, 0.5, 1]


def test_a_deaf_booth_keeps_a_verdict_but_invites_no_retry(view):
    shown = view(visit(), state="deaf")
    assert (shown.screen, shown.deaf) == ("typical", True)
    assert view(phonation(reason="interrupted"), state="deaf").screen == "deaf"
