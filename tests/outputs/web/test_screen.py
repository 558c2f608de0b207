import time

from msgspec.structs import replace

from tests.support.made_up_log import MODEL, phonation, sentence
from voxbooth.core.snapshot import Prompt, Snapshot, Turn, Wording
from voxbooth.outputs.web.screen import visitor_view
from voxbooth.visit.history import history_of

RETRY = Prompt(wording=Wording("retry", "retry_title", "retry_noisy"), attempt=2, attempts=3)


def view(shown=None, state="waiting", **fields):
    known = {"booth": "b", "run": "r", "microphone": "m", "model": MODEL, "threshold": 0.5}
    known |= {"min_duration_s": 1.0, "last_audio_monotonic_s": time.monotonic() + 600}
    known |= {"turn": Turn(shown=shown.id, remaining=1)} if shown else {}
    return visitor_view(Snapshot(state=state, **known | fields), shown)


def screen(*args, **fields):
    return view(*args, **fields).wording.screen


def visit(*args, ending="finished", **fields):
    take = phonation(*args, saved=fields.pop("saved", True), **fields)
    return history_of([take]).record(ending, shown=True)


def test_a_result_has_a_number_and_no_score_or_code_and_advice_has_no_number():
    shown = view(visit(0.87, visit="abcdef12" * 4, participant="P17"))
    assert (shown.wording.screen, shown.id, shown.notes) == ("refer", "ABCDEF12", ())
    assert "0.87" not in repr(shown)
    assert "P17" not in repr(shown)
    advice = view(turn=Turn(prompt=RETRY, participant="P17"))
    assert (advice.attempt, advice.code, advice.id) == ((2, 3), "P17", None)
    assert screen(visit(reason="noisy")) == "staff"


def test_a_result_says_what_it_rests_on():
    def of(*takes, **fields):
        return view(replace(history_of(takes).record("finished", shown=True), **fields))

    assert of(phonation(), sentence()).basis == "from_both"
    assert of(phonation(), sentence(basis=("vowel",)), language="es").basis == "vowel_alone"
    assert of(phonation(), verdict="refer").basis == "from_answers"
    assert of(phonation(), sentence(reason="echo")).wording.next == "staff_reading"
    assert of(phonation(reason="echo")).wording.next == "staff_next"


def test_the_ring_waits_for_the_result_and_is_never_full_too_soon():
    assert view(state="holding", held_s=1.5).progress == 0.5
    assert view(state="holding", held_s=4, min_duration_s=4).progress == 0.8
    assert screen(turn=Turn(shown="not saved yet", remaining=1)) == "held"


def test_a_try_hides_the_last_result_but_a_syllable_does_not():
    assert [screen(visit(), "holding", held_s=at) for at in (0.7, 1.1)] == ["typical", "holding"]


def test_a_machine_is_no_visitor_and_a_research_verdict_is_never_shown():
    assert screen(state="holding", held_s=61) == "waiting"
    assert screen(visit(verdict="paralysis")) == "waiting"


def test_a_result_says_that_it_is_not_saved_until_the_disk_has_it():
    assert view(visit(saved=False), faults={"log": "Slow."}).notes == ("unsaved",)
    assert view(visit(saved=False)).notes == ()
    assert view(visit(saved=None)).notes == ("unsaved",)


def test_the_meter_runs_from_the_noise_floor_to_full_scale():
    levels = [view(level_dbfs=dbfs, noise_floor_dbfs=-60).level for dbfs in (-65, -30, 0)]
    assert levels == [0, 0.5, 1]


def test_a_deaf_booth_keeps_a_verdict_but_invites_no_retry():
    shown = view(visit(), state="deaf")
    assert (shown.wording.screen, shown.notes) == ("typical", ("deaf_title",))
    assert screen(state="deaf", turn=Turn(prompt=RETRY)) == "deaf"
