import errno
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.made_up_corpus import QUICK_BOOTH, read_rows, run_trainer, write_rows
from voxbooth.cli.main import main as voxbooth
from voxbooth.model.loading import load_model


def test_fit_writes_a_model_with_credits_and_without_paths(made_up_manifest, tmp_path):
    rows = read_rows(made_up_manifest)
    rows[0]["label"] = ""
    manifest, output = write_rows(tmp_path / "clinic.csv", rows), tmp_path / "new" / "model.onnx"
    result = run_trainer(
        "fit", manifest, "-o", output, "--credit", "Voices: us, CC0", "--recipe", QUICK_BOOTH
    )
    assert result.exit_code == 0
    assert "blank label: 1 recordings" in result.stdout
    assert "rest on the vowel alone" in result.stdout
    card = load_model(output).card
    assert (card.purpose, card.classes) == ("screening", ("typical", "refer"))
    assert card.credits[0] == "Voices: us, CC0"
    assert card.corpora[0].name == "clinic"
    assert card.corpora[0].recordings == {"healthy": 11, "pathological": 12, "rated only": 1}
    assert str(tmp_path.parent).encode() not in output.read_bytes()
    assert list(output.parent.iterdir()) == [output]


def test_a_disorder_model_is_for_research_and_names_its_classes(made_up_manifest, tmp_path):
    output = tmp_path / "model.onnx"
    task = ["--diagnosis", "polyp", "--against", "paresis"]
    assert run_trainer("fit", made_up_manifest, "-o", output, *task).exit_code == 0
    assert load_model(output).card.purpose == "research"
    files = [str(made_up_manifest.parent / name) for name in ("1.wav", "5.wav")]
    options = ["--json", "--min-duration", "0.3", "--model", str(output)]
    lines = CliRunner().invoke(voxbooth, ["score", *files, *options]).stdout.splitlines()
    verdicts = [r["verdict"] for r in map(json.loads, lines) if r["type"] == "recording"]
    assert verdicts == ["Polyp", "Paresis"]


@pytest.mark.parametrize("command", ["fit", "evaluate"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [(slice(0, None, 2), "Only one class: 12 healthy and 0"), (slice(6), "Too few speakers: 3")],
)
def test_a_corpus_that_cannot_be_split_is_refused(
    made_up_manifest, tmp_path, command, rows, message
):
    manifest = write_rows(tmp_path / "few.csv", read_rows(made_up_manifest)[rows])
    result = run_trainer(command, manifest, "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_full_disk_leaves_the_old_model(made_up_manifest, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    output = tmp_path / "model.onnx"
    output.write_bytes(b"old")
    result = run_trainer("fit", made_up_manifest, "-o", output, "--recipe", "mfcc-gmm")
    assert "No space left" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_the_manifest_is_not_overwritten_by_a_slip(made_up_manifest):
    result = run_trainer("fit", made_up_manifest, "-o", made_up_manifest)
    assert "exists and is no model" in result.stderr


def test_a_missing_extra_is_named_in_one_line():
    script = "import sys; sys.modules['sklearn'] = None; import voxbooth_trainer.cli.main as m"
    command = [sys.executable, "-c", f"{script}; m.main()", "fit", "m.csv", "-o", "m.onnx"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    [line] = done.stderr.splitlines()
    assert "'train' extra" in line
