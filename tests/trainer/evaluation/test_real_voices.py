"""Accuracy on real recordings. tests/benchmarks/methods.py measures every recipe."""

from dataclasses import replace

import numpy as np
import pytest

from voxbooth_trainer.corpora.manifest import read_manifests
from voxbooth_trainer.evaluation.protocols import RepeatedFolds
from voxbooth_trainer.evaluation.study import Study
from voxbooth_trainer.learning.tasks import detection_task
from voxbooth_trainer.recipes.loading import load_recipe


@pytest.fixture(scope="module")
def voices(data_dir):
    return read_manifests([data_dir / "svd" / "manifest.csv"])[::2]


def summary_of(entries, tmp_path):
    path = tmp_path / "quick.toml"
    path.write_text(
        'based_on = "booth"\nselection.counts = [10, 40]\n'
        "rows = {final = 600, inner = 400, held_out_windows = 400, degraded_copies = 0}\n"
        "takes.degraded_copies = 0\nclassifier.vectors = 1024"
    )
    [result] = Study(entries, [detection_task(entries)], RepeatedFolds(2)).run(load_recipe(path))
    return result.summary


def test_real_labels_are_learned_and_the_age_gap_is_reported(voices, tmp_path):
    summary = summary_of(voices, tmp_path)
    assert summary.recording.auc > 0.83
    assert any(warning.startswith("Age alone predicts") for warning in summary.warnings)


def test_labels_shuffled_between_speakers_give_chance(voices, tmp_path):
    labels = {row.speaker: row.label for row in voices}
    shuffled = dict(
        zip(labels, np.random.default_rng(0).permutation([*labels.values()]), strict=True)
    )
    summary = summary_of([replace(row, label=shuffled[row.speaker]) for row in voices], tmp_path)
    assert summary.recording.auc == pytest.approx(0.5, abs=0.12)
    assert summary.window.auc == pytest.approx(0.5, abs=0.12)
    assert "quick is not shown to be better than chance." in summary.warnings
