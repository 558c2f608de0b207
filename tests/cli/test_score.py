import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from voxbooth.audio.synthetic import clear_voice, hoarse_voice, room_noise
from voxbooth.cli.main import main

RATE_HZ = 44_100
CLEAR, HOARSE = clear_voice(1.6, RATE_HZ), hoarse_voice(1.6, RATE_HZ)
PAUSE = room_noise(1.0, RATE_HZ)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, *parts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(os.fsencode(name), np.concatenate(parts), RATE_HZ, "FLOAT")
    return name


def score(*arguments, stdin=None):
    return CliRunner().invoke(main, ["score", *arguments], input=stdin, catch_exceptions=False)


def records(result, kind="recording"):
    return [r for r in map(json.loads, result.stdout.splitlines()) if r["type"] == kind]


def test_each_file_gets_one_record_and_a_bad_one_does_not_stop_the_rest():
    save("takes/2.WAV", CLEAR)
    save("takes/10.wav", HOARSE)
    save("takes/more/room.wav", PAUSE)
    for name in ("3.wav", "._2.wav", "notes.txt"):
        Path("takes", name).write_text("no audio")
    result = score("--json", "absent.wav", "./takes", "takes/10.wav")
    assert [(r["file"], r["verdict"], r["reason"]) for r in records(result)] == [
        ("absent.wav", "retry", "unreadable"),
        ("./takes/2.WAV", "typical", None),
        ("./takes/3.wav", "retry", "unreadable"),
        ("./takes/10.wav", "refer", None),
        ("./takes/more/room.wav", "retry", "no_vowel"),
    ]
    assert result.exit_code == 1
    skipped = "Skipped 2 that did not look like audio: 1 hidden, 1 .txt."
    errors = [f"Error: {r['error']}" for r in records(result) if r["error"]]
    assert result.stderr.splitlines() == [*errors, skipped]
    assert len(errors) == 2


def test_a_folders_films_and_phone_recordings_are_scored():
    endings = ["3ga", "eac3", "m4b", "m4v", "mkv", "mp2", "sox", "tta", "weba", "wmv"]
    for ending in endings:
        Path(save("takes/a.wav", PAUSE[:9999])).rename(f"takes/a.{ending}")
    result = score("--json", "takes")
    assert [record["file"] for record in records(result)] == [f"takes/a.{e}" for e in endings]
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_retry_is_no_failure_and_the_minimum_can_be_lowered():
    save("short.wav", CLEAR[: RATE_HZ * 7 // 10])
    result = score("--json", "short.wav")
    assert (result.exit_code, records(result)[0]["reason"]) == (0, "too_short")
    assert records(score("--json", "--min-duration", "0.3", "short.wav"))[0]["score"] is not None


def test_damage_after_a_vowel_leaves_the_file_without_a_score():
    result = score("--json", save("a.wav", CLEAR, PAUSE, PAUSE, PAUSE, [np.nan]))
    (recording,) = records(result)
    assert (recording["reason"], recording["score"], result.exit_code) == ("unreadable", None, 1)


def test_a_folder_without_audio_is_an_error():
    Path("empty").mkdir()
    Path("empty/loop").symlink_to(".")
    result = score("empty")
    assert result.exit_code == 1
    assert "holds no audio" in result.stderr


def test_windows_are_printed_only_when_asked_for(bundled_model):
    save("a.wav", CLEAR)
    assert not records(score("--json", "a.wav"), "window")
    result = score("--json", "--windows", "a.wav")
    windows = records(result, "window")
    pooled = np.quantile([window["score"] for window in windows], bundled_model.card.quantile)
    assert windows[-1]["rolling"] == pytest.approx(pooled, abs=1e-4)


def test_the_first_channel_is_scored_unless_another_is_asked_for():
    save("a.wav", np.stack([CLEAR / 4, HOARSE], axis=1))
    first, second = score("--json", "a.wav"), score("--json", "--channel", "2", "a.wav")
    assert [records(result)[0]["verdict"] for result in (first, second)] == ["typical", "refer"]
    assert "channels differ" in first.stderr
    assert not second.stderr


def test_standard_input_scores_as_the_file_does():
    data = Path(save("a.wav", PAUSE, HOARSE, PAUSE)).read_bytes()
    (piped,) = records(score("--json", "-", stdin=data))
    assert piped == records(score("--json", "a.wav"))[0] | {"file": "-"}


def test_people_get_a_line_for_a_file_and_for_each_of_several_vowels():
    result = score(save("one.wav", CLEAR), save("two.wav", HOARSE, PAUSE, HOARSE))
    lines = result.stdout.splitlines()
    assert lines[0].startswith("one.wav: typical")
    assert lines[1] == "two.wav"
    assert all(line.startswith("  ") and "refer" in line for line in lines[2:4])
    assert lines[4].startswith("two.wav: refer")
    assert "2 files: 1 typical, 1 refer." in lines


def test_a_strange_name_stays_text():
    save(os.fsdecode(b"takes/caf\xe9\x1b[2J.wav"), PAUSE)
    assert score("takes").stdout.startswith(r"takes/caf\xe9\x1b[2J.wav: retry")
    assert records(score("--json", "takes"))[0]["file"] == "takes/caf\\xe9\x1b[2J.wav"


def test_memory_does_not_grow_with_the_files_length():
    def peak_bytes(repeats):
        save("a.wav", *[CLEAR, PAUSE, PAUSE, PAUSE] * repeats)
        tracemalloc.start()
        result = score("--json", "a.wav")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert records(result)[0]["phonations"] == repeats
        return peak

    peak_bytes(1)
    assert peak_bytes(12) < peak_bytes(3) + 1_000_000


def test_a_folder_on_several_cores_gives_what_one_core_does(monkeypatch):
    for number in range(16):
        save(f"takes/{number}.wav", HOARSE if number % 3 else CLEAR)
    Path("takes/7.wav").write_text("no audio")
    results = []
    for cores in ({0}, {0, 1}):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, cores=cores: cores)
        children_s = os.times().children_user
        result = score("takes", "--json", "--pages", f"pages{len(cores)}")
        assert os.times().children_user > children_s or len(cores) == 1
        assert len(list(Path(f"pages{len(cores)}").glob("*.html"))) >= 16
        lines = map(json.loads, result.stdout.splitlines())
        results.append((result.exit_code, [at | {"id": None} for at in lines]))
    assert results[0] == results[1]
    assert results[0][0] == 1
