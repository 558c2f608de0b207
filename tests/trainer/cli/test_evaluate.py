import csv
import json
import re

import pytest
import soundfile
from sklearn.metrics import roc_auc_score

from tests.support.made_up_corpus import read_rows, run_trainer, write_corpus, write_rows
from voxbooth_trainer.evaluation import intervals, study
from voxbooth_trainer.gate import bundled_gate

QUICK = ("--recipe", "mfcc-gmm")


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 50)


def evaluate(folder, *arguments):
    result = run_trainer("evaluate", *arguments, "-o", folder)
    assert result.exit_code == 0, result.output
    with (folder / "scores.csv").open(encoding="utf-8") as file:
        scores = list(csv.DictReader(file))
    text = (folder / "metrics.json").read_text("utf-8")
    metrics = json.loads(text, parse_constant=pytest.fail)
    return metrics, scores, (folder / "report.html").read_text("utf-8")


def test_two_recipes_on_the_same_folds(made_up_manifest, tmp_path):
    rows = read_rows(made_up_manifest)
    soundfile.write(tmp_path / "blip.wav", soundfile.read(rows[0]["file"])[0][:3000], 25_000)
    rows[0]["file"] = "blip.wav"
    rows[1]["speaker"] = "=1+1"
    # One mislabelled voice keeps the AUC from being trivially 1.
    rows[2]["label"] = "pathological"
    rows = [row | {"site": "<b>Ward</b>"} for row in rows]
    manifest = write_rows(tmp_path / "manifest.csv", rows)
    recipes = "--recipe", "booth", *QUICK
    metrics, scores, page = evaluate(tmp_path, manifest, *recipes, "--repeats", 2, "--folds", 3)

    first, second = metrics["results"]
    assert (metrics["recording"], second["recipe"]) == (first["recording"], "mfcc-gmm")
    assert metrics["window"]["accuracy"] > 0.8
    assert metrics["recording"]["intervals"]["auc"]["repeats"]
    assert metrics["counts"]["healthy"]["unscored"] == {"too_short": 1}
    assert (metrics["severity"]["pearson_r"] > 0.8, second["severity"]) == (True, None)
    assert metrics["confounds"]["age"]["predicts_label"]

    assert len(scores) == 2 * 2 * 24
    assert len({(row["speaker"], row["repeat"], row["fold"]) for row in scores}) == 2 * 24
    assert "'=1+1" in {row["speaker"] for row in scores}
    aucs = []
    for repeat in "12":
        own = [r for r in scores if (r["recipe"], r["repeat"]) == ("booth", repeat) and r["score"]]
        aucs.append(roc_auc_score([r["label"] for r in own], [float(r["score"]) for r in own]))
    assert metrics["recording"]["auc"] == pytest.approx(sum(aucs) / 2)
    [pair] = metrics["comparisons"]
    gap = pair["differences"]["auc"]["difference"]
    assert (pair["recipes"], pair["recordings"]) == (["booth", "mfcc-gmm"], 23)
    assert gap == pytest.approx(first["recording"]["auc"] - second["recording"]["auc"])
    assert f"{gap:+z.3f}" in page.partition("Recipes in pairs")[2]

    assert "Age alone predicts the label" in page
    assert "&lt;b&gt;Ward" in page
    assert "<b>Ward" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert re.findall(r'alt="([^":]+)', page) == [
        "By recording",
        "By window",
        "Class-mean modulation spectra",
        "HOSVD bases",
        "Mutual information map",
        "Search",
    ]


def test_another_corpus_is_tested_and_not_trained_on(made_up_manifest, tmp_path):
    rows = read_rows(write_corpus(tmp_path, speakers=6, seed=1))
    opposite = {"healthy": "pathological", "pathological": "healthy"}
    swapped = write_rows(tmp_path / "m.csv", [r | {"label": opposite[r["label"]]} for r in rows])
    metrics, scores, _ = evaluate(tmp_path, made_up_manifest, "--test", swapped, *QUICK)
    assert metrics["recording"]["auc"] == 0
    assert "mfcc-gmm is not shown to be better than chance." in metrics["warnings"]
    assert [row["speaker"] for row in scores] == [row["speaker"] for row in rows]


def test_each_pair_of_disorders_in_70_30_splits(made_up_manifest, tmp_path):
    names = [part for name in ("polyp", "ödem", "paresis") for part in ("--diagnosis", name)]
    protocol = "--split-70-30", "--repeats", 1
    metrics, _, page = evaluate(
        tmp_path, made_up_manifest, *names, "--each", "pair", *protocol, *QUICK
    )
    tasks = [result["task"] for result in metrics["results"]]
    assert tasks == ["Polyp against Ödem", "Polyp against Paresis", "Ödem against Paresis"]
    assert all(task in page for task in tasks)


def test_with_sounds_no_gate_hears_its_test_speakers(made_up_manifest, tmp_path, monkeypatch):
    heard = []

    def train_gate(vowels, sounds, seed):
        heard.append({recording.speaker for recording in [*vowels, *sounds]})
        return bundled_gate()

    monkeypatch.setattr(study, "train_gate", train_gate)
    sounds = write_rows(tmp_path / "sounds.csv", read_rows(made_up_manifest)[:2])
    _, scores, _ = evaluate(tmp_path, made_up_manifest, "--sounds", sounds, "--folds", 2)
    folds = [{row["speaker"] for row in scores if row["fold"] == fold} for fold in "12"]
    assert heard in (folds, folds[::-1])


@pytest.mark.parametrize(
    ("rename", "message"),
    [(str.upper, "in both the training and"), ("new-{}".format, "same audio")],
)
def test_training_voices_cannot_be_tested_on(made_up_manifest, tmp_path, rename, message):
    rows = [row | {"speaker": rename(row["speaker"])} for row in read_rows(made_up_manifest)[:2]]
    test = write_rows(tmp_path / "test.csv", rows)
    result = run_trainer("evaluate", made_up_manifest, "--test", test, "-o", tmp_path, *QUICK)
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", 13], "at least 13 of each class"),
        (["--folds", 3, "--split-70-30"], "Choose one"),
        (["--against", "Polyp"], "Name the other"),
        (["--each", "pair", "--diagnosis", "Polyp"], "at least twice"),
    ],
)
def test_options_that_cannot_work_are_refused(made_up_manifest, tmp_path, options, message):
    assert message in run_trainer("evaluate", made_up_manifest, "-o", tmp_path, *options).stderr
