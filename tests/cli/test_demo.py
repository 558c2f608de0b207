import json
import os
import pty
import subprocess
from contextlib import suppress

from click.testing import CliRunner

from tests.support.running_monitor import VOXBOOTH, other_model
from voxbooth.cli.main import main


def demo(*arguments):
    result = CliRunner().invoke(main, ["demo", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result


def takes(result):
    return [r for r in map(json.loads, result.stdout.splitlines()) if r["type"] == "phonation"]


def assert_tells_the_story(text):
    story = ["synthetic", "A clear voice", "typical", "A hoarse voice", "refer"]
    places = [text.index(words) for words in story]
    assert places == sorted(places)
    assert "does not diagnose" in text[places[-1] :]


def test_the_clear_voice_is_typical_and_the_hoarse_one_is_referred():
    assert_tells_the_story(demo().stdout)


def test_json_is_records_alone_and_no_verdict_is_a_near_thing():
    result = demo("--json")
    clear, hoarse = takes(result)
    assert (clear["verdict"], hoarse["verdict"]) == ("typical", "refer")
    assert clear["score"] + 0.1 < clear["threshold"] < hoarse["score"] - 0.1
    assert '"type":"window"' in result.stdout
    assert "synthetic" in result.stderr


def test_the_verdicts_come_from_the_model_and_the_minimum_that_are_given(tmp_path):
    sha256 = other_model(tmp_path / "strict.onnx", threshold=0.001)
    strict = takes(demo("--json", "--model", tmp_path / "strict.onnx"))
    assert [(take["verdict"], take["model"]) for take in strict] == [("refer", sha256)] * 2
    assert [take["reason"] for take in takes(demo("--json", "--min-duration", 5))] == [
        "too_short"
    ] * 2


def test_a_terminal_gets_the_live_display():
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    shown = b""
    with subprocess.Popen([*VOXBOOTH, "demo"], stdout=terminal, env=env) as process:
        os.close(terminal)
        with suppress(OSError):  # Linux's end of file on a terminal.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"Keep going" in shown
    assert_tells_the_story(shown.decode())
