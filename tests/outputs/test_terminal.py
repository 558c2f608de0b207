import io
from datetime import UTC, datetime
from typing import get_args

from rich.console import Console

from tests.support.made_up_log import phonation, sentence
from voxbooth.core.records import Reason
from voxbooth.core.snapshot import Prompt, Snapshot, Turn, Wording
from voxbooth.core.wording import ADVICE, READING_ADVICE
from voxbooth.outputs.terminal import LiveDisplay
from voxbooth.visit.history import replay


def shown(*records, **fields):
    booth = {"booth": "b", "run": "r", "microphone": "m", "model": "x", "threshold": 0.5}
    snapshot = Snapshot(min_duration_s=1, **booth, **fields)
    console = Console(file=io.StringIO(), force_terminal=True, width=200, _environ={})
    display = LiveDisplay(lambda: snapshot, console)
    for record in records:
        display.send(record)
    display.close()
    return console.file.getvalue()


def test_a_held_vowel_shows_its_rolling_score():
    screen = shown(state="holding", level_dbfs=-20, noise_floor_dbfs=-65, held_s=1.4, rolling=0.37)
    for expected in ("-20 dBFS (room -65)", "1.4 s", "0.37", "does not diagnose"):
        assert expected in screen


def test_a_deaf_booth_invites_nobody_and_a_name_stays_text():
    screen = shown(state="deaf", faults={"microphone": "No [/bold] microphone."})
    assert "No [/bold] microphone." in screen
    assert "aaah" not in screen


def test_a_spoilt_take_gets_advice_and_only_its_visit_gets_a_number():
    retry = phonation(reason="clipped", id="cd" * 16)
    answer = phonation(0.4996, id="ef" * 16, visit="ab" * 16, saved=False)
    screen = shown(retry, answer, replay([retry, answer]), state="waiting")
    for expected in ("ABABABAB", ADVICE["clipped"], "score 0.4996, threshold 0.5000", "NOT SAVED"):
        assert screen.count(expected) == 1
    assert "CDCDCDCD" not in screen
    assert "EFEFEFEF" not in screen


def test_a_visitors_take_is_told_by_the_clock_and_a_files_by_its_place():
    moment = datetime(2027, 1, 5, 14, 3, 9).astimezone(UTC).isoformat()
    take = {"reason": "no_vowel", "start_s": 3, "time": moment}
    assert "at 14:03:09" in shown(phonation(microphone="m", **take), state="waiting")
    assert "at 3.0 s" in shown(phonation(**take), state="waiting")


def test_the_prompt_gives_the_sentence_and_advice_that_fits_reading():
    spoilt = sentence(reason="too_short", visit="ab" * 16)
    wording = Wording("sentence", "sentence_again", "sentence_too_short", None, "Many [bold] men.")
    turn = Turn(prompt=Prompt(wording=wording, step=2, steps=2), participant="P1")
    screen = shown(spoilt, state="waiting", turn=turn)
    for expected in (
        "Many [bold] men.",
        "once more",
        "Step 2 of 2 · P1",
        READING_ADVICE["too_short"],
    ):
        assert expected in screen
    assert "aaah" not in screen


def test_every_reason_has_advice():
    assert set(ADVICE) == set(get_args(Reason))
