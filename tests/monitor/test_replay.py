"""`monitor --input`: the whole service but the microphone."""

import json
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support.running_monitor import (
    RATE_HZ,
    VOXBOOTH,
    RunningMonitor,
    logged,
    other_model,
    visit,
    voxbooth,
)


@pytest.fixture(scope="module")
def two_takes(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "two.wav"
    soundfile.write(path, visit("clear", "hoarse"), RATE_HZ)
    return path


def test_a_file_is_told_in_words_and_stays_out_of_the_booths_log(env, tmp_path, two_takes):
    result = voxbooth("monitor", "--input", two_takes, env=env)
    first, second = result.stdout.splitlines()
    assert ": typical" in first
    assert ": refer" in second
    assert result.returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_records_are_stamped_numbered_and_private(env, tmp_path, two_takes):
    log, config = tmp_path / "log", tmp_path / "booth.toml"
    config.write_text('booth = "hall"\n[screening]\nmin_duration_s = 9\n')
    arguments = ["--input", two_takes, "--log-dir", log, "--config", config, "--min-duration", 1]
    result = voxbooth("monitor", "--json", *arguments, env=env)
    records = [json.loads(line) for line in result.stdout.splitlines()]

    assert [record["seq"] for record in records] == list(range(1, len(records) + 1))
    assert {(record["format"], record["booth"]) for record in records} == {(4, "hall")}
    assert len({record["run"] for record in records}) == 1
    assert all(isinstance(record["clock_synced"], bool) for record in records)
    assert [records[0]["event"], records[-1]["event"]] == ["start", "stop"]
    for kind in ("visit", "action", "phonation", "window", "event"):
        assert logged(log, kind) == [record for record in records if record["type"] == kind]
    assert [take["verdict"] for take in logged(log, "phonation")] == ["typical", "refer"]
    assert not any(path.stat().st_mode & stat.S_IRWXO for path in [log, *log.iterdir()])


def test_a_signal_ends_a_waiting_pipe_and_its_open_vowel_is_a_retry(env, tmp_path):
    with RunningMonitor("--input", "-", "--log-dir", tmp_path / "log", env=env) as monitor:
        monitor.say(visit("clear", vowel_s=4)[: 4 * RATE_HZ])
        monitor.expect(type="window")
        second = voxbooth("monitor", "--input", "-", "--log-dir", tmp_path / "log", env=env)
        assert monitor.stop(signal.SIGTERM) == 0
    assert [take["reason"] for take in logged(tmp_path / "log", "phonation")] == ["interrupted"]
    assert [each["reason"] for each in logged(tmp_path / "log", "visit")] == ["interrupted"]
    assert second.returncode == 1
    assert "Another monitor" in second.stderr


def test_damage_in_a_file_is_one_line_and_loses_no_earlier_take(env, tmp_path):
    samples = np.concatenate([visit("clear"), np.zeros(30 * RATE_HZ), [np.nan]])
    soundfile.write(tmp_path / "nan.wav", samples, RATE_HZ, subtype="FLOAT")
    arguments = ["--json", "--input", tmp_path / "nan.wav", "--log-dir", tmp_path]
    result = voxbooth("monitor", *arguments, env=env)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "NaN" in line
    assert [take["verdict"] for take in logged(tmp_path, "phonation")] == ["typical"]


def test_a_reader_that_leaves_stops_the_monitor_quietly(env, two_takes):
    command = [*VOXBOOTH, "monitor", "--json", "--input", two_takes]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_output_that_cannot_be_written_fails_the_run(env, two_takes):
    with Path("/dev/full").open("w") as full:
        command = [*VOXBOOTH, "monitor", "--json", "--input", two_takes]
        result = subprocess.run(command, env=env, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr


def test_a_research_model_runs_by_name_but_never_before_visitors(env, tmp_path, two_takes):
    other_model(tmp_path / "paper.onnx", purpose="research", classes=["polyp", "nodules"])
    arguments = ["monitor", "--input", two_takes, "--model", tmp_path / "paper.onnx"]
    for command in (arguments, ["score", *arguments[2:]]):
        result = voxbooth(*command, env=env)
        assert "nodules" in result.stdout
        assert "not for screening" in result.stderr
    refused = voxbooth(*arguments, "--listen", "127.0.0.1:0", env=env)
    assert refused.returncode == 78
    assert "research model" in refused.stderr
