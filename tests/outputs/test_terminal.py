import io
from datetime import UTC, datetime
from typing import get_args

from rich.console import Console

from voxbooth.core.records import Reason
from voxbooth.core.snapshot import Snapshot
from voxbooth.core.wording import ADVICE
from voxbooth.outputs.terminal import LiveDisplay


def shown(*records, **fields):
    booth = {"booth": "b", "run": "r", "microphone": "m", "model": "x", "threshold": 0.5}
    snapshot = Snapshot(min_duration_s=1, **booth, **fields)
    console = Console(file=io.StringIO(), force_terminal=True, width=120, _environ={})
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


def test_an_unsaved_retry_shows_its_advice():
    retry = {"type": "phonation", "id": "ab" * 16, "start_s": 3, "verdict": "retry"}
    screen = shown(retry | {"reason": "clipped", "saved": False}, state="waiting")
    for expected in ("ABABABAB", ADVICE["clipped"], "NOT SAVED"):
        assert expected in screen


def test_a_visitors_take_is_told_by_the_clock_and_a_files_by_its_place():
    moment = datetime(2027, 1, 5, 14, 3, 9).astimezone(UTC).isoformat()
    take = {"type": "phonation", "id": "ab" * 16, "start_s": 3, "time": moment}
    take |= {"verdict": "retry", "reason": "no_vowel"}
    assert "at 14:03:09" in shown(take | {"microphone": "m"}, state="waiting")
    assert "at 3.0 s" in shown(take | {"microphone": None}, state="waiting")


def test_every_reason_has_advice():
    assert set(ADVICE) == set(get_args(Reason))
