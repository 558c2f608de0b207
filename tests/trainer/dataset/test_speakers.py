"""One voice under several names. tests/benchmarks/same_voice.py measures the check."""

import json

import numpy as np
import pytest
import soundfile

from tests.support.made_up_corpus import read_rows, run_trainer, write_rows
from voxbooth_trainer.corpora.manifest import read_manifests
from voxbooth_trainer.dataset.loading import load_rows
from voxbooth_trainer.dataset.speakers import check_speakers
from voxbooth_trainer.evaluation import intervals

PEOPLE, PIECES = 24, 4


@pytest.fixture(scope="module")
def guessed(data_dir, tmp_path_factory):
    """Healthy people with arbitrary labels, each cut into files whose names say nothing."""
    folder = tmp_path_factory.mktemp("arbitrary")
    healthy = [
        row["file"]
        for row in read_rows(data_dir / "pvqd" / "manifest.csv")
        if row["label"] == "healthy" and soundfile.info(row["file"]).duration > 2.4
    ]
    for person, file in enumerate(healthy[:PEOPLE]):
        signal, rate_hz = soundfile.read(file)
        place = folder / ("healthy", "pathological")[person % 2]
        place.mkdir(exist_ok=True)
        for number, piece in enumerate(np.array_split(signal, PIECES), PIECES * person):
            soundfile.write(place / f"rec{number:03}.wav", piece, rate_hz)
    assert run_trainer("import", "folders", folder).exit_code == 0
    return folder / "manifest.csv"


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 50)


def evaluate(manifest, folder):
    result = run_trainer("evaluate", manifest, "--recipe", "mfcc-gmm", "-o", folder)
    metrics = json.loads((folder / "metrics.json").read_text())
    return result.stdout, metrics, (folder / "report.html").read_text().partition("<h2")[0]


def without_guesses(manifest):
    return [{key: row[key] for key in ("file", "speaker", "label")} for row in read_rows(manifest)]


def test_guessed_speakers_are_announced_and_cannot_flatter_a_recipe(guessed, tmp_path):
    printed, metrics, top = evaluate(guessed, tmp_path)
    for text in (printed.splitlines()[0], metrics["warnings"][0], top):
        assert "96 of 96 recordings were only guessed" in text
    groups = metrics["speaker_check"]["joined"].values()
    assert all(len({int(name[3:]) // PIECES for name in names}) == 1 for names in groups)
    assert sum(map(len, groups)) > 0.9 * PEOPLE * PIECES
    assert metrics["recording"]["auc"] < 0.7


def test_names_that_a_person_gave_are_questioned_and_kept(guessed, tmp_path):
    _, metrics, top = evaluate(write_rows(tmp_path / "m.csv", without_guesses(guessed)), tmp_path)
    assert metrics["recording"]["auc"] > 0.9
    assert "one voice under two speakers" in top
    assert ("guessed" in top, metrics["speaker_check"]["joined"]) == (False, {})


def test_fit_and_load_rows_join_them_too(guessed, tmp_path):
    result = run_trainer("fit", guessed, "--recipe", "mfcc-gmm", "-o", tmp_path / "m.onnx")
    assert "only guessed" in result.stdout
    assert "hardly tells the classes apart" in result.stdout
    with pytest.warns(UserWarning, match="only guessed|sound like only"):
        groups = load_rows(guessed, "mfcc-svm")[2]
    assert PEOPLE <= len(set(groups)) < 1.3 * PEOPLE


def test_corrected_speakers_are_no_guesses(guessed, tmp_path):
    rows = [row | {"speaker": int(row["speaker"][3:]) // PIECES} for row in read_rows(guessed)]
    assert not [*check_speakers(read_manifests([write_rows(tmp_path / "m.csv", rows)])).warnings()]


def test_nobody_is_joined_across_a_test_set_or_below_the_fewest(guessed):
    entries = read_manifests([guessed])
    test = np.arange(len(entries)) % 2 == 1
    check = check_speakers(entries, test=test)
    assert check.alike
    assert check.joined
    assert all(len({int(name[3:]) % 2 for name in names}) == 1 for names in check.joined.values())
    check = check_speakers(entries, fewest=20)
    assert check.alike
    assert len({entry.speaker for entry in check.renamed(entries)}) == 40


def test_of_all_of_pvqd_only_its_two_copies_are_questioned(data_dir):
    check = check_speakers(read_manifests([data_dir / "pvqd" / "manifest.csv"]))
    assert [pair.speakers for pair in check.alike] == [
        ("pvqd-la90026", "pvqd-la9026"),
        ("pvqd-pt006", "pvqd-pt078"),
    ]


def test_too_few_recordings_are_said_to_be_unchecked(made_up_manifest, tmp_path):
    rows = [row | {"Guessed Speaker": row["speaker"]} for row in read_rows(made_up_manifest)[:4]]
    _, finding = check_speakers(read_manifests([write_rows(tmp_path / "m.csv", rows)])).warnings()
    assert "too few recordings to check" in finding
