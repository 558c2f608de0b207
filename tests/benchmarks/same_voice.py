"""How often the check of speakers finds one voice under several names, and what leaks past it.

python -m tests.benchmarks.same_voice    # needs VOXBOOTH_DATA
"""

import os
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from voxbooth_trainer.corpora.importers.folders import GUESS_COLUMN
from voxbooth_trainer.corpora.manifest import HEALTHY, PATHOLOGICAL, VOWEL, read_manifests
from voxbooth_trainer.dataset.speakers import check_speakers
from voxbooth_trainer.evaluation.protocols import RepeatedFolds
from voxbooth_trainer.evaluation.study import Study
from voxbooth_trainer.learning.tasks import detection_task
from voxbooth_trainer.recipes.loading import load_recipe

PEOPLE = 60


def corpora(data, scratch):
    """Yield recordings under their true speakers."""
    vowels = [e for e in read_manifests([data / "svd" / "visits.csv"]) if e.task == VOWEL]
    usual = [e for e in vowels if e.columns["pitch"] == "usual"]
    pvqd = read_manifests([data / "pvqd" / "manifest.csv"])
    yield "SVD, one each", list({e.speaker: e for e in usual}.values())
    yield "PVQD, one each", pvqd
    yield "Minsk, one each", read_manifests([data / "minsk" / "manifest.csv"])
    long = [e for e in pvqd if e.label == HEALTHY and soundfile.info(e.path).duration > 2.4]
    yield "PVQD, cut in four", [piece for e in long for piece in pieces(e, scratch)]
    visits = {e.speaker: e.visit for e in vowels if e.columns["pitch"] == "high"}
    chosen = list(visits.values())[:PEOPLE]
    yield "SVD, three pitches", [e for e in vowels if e.visit in chosen]
    sessions = Counter(e.speaker for e in usual)
    yield "SVD, 2 to 6 sessions", [e for e in usual if 2 <= sessions[e.speaker] <= 6]


def pieces(entry, scratch):
    signal, rate_hz = soundfile.read(entry.path)
    for number, piece in enumerate(np.array_split(signal, 4)):
        path = scratch / f"{entry.path.stem}-{number}.wav"
        soundfile.write(path, piece, rate_hz)
        yield replace(entry, path=path)


def area(entries):
    study = Study(entries, [detection_task(entries)], RepeatedFolds())
    return study.run(load_recipe("mfcc-gmm"))[0].summary.recording.auc


def report(name, entries):
    person = np.unique([e.speaker for e in entries], return_inverse=True)[1]
    labels = np.random.default_rng(0).permutation(person.max() + 1)[person] % 2
    entries = [
        replace(e, label=(HEALTHY, PATHOLOGICAL)[y]) for e, y in zip(entries, labels, strict=True)
    ]
    named = [replace(e, speaker=str(index)) for index, e in enumerate(entries)]
    guessed = [replace(e, columns={GUESS_COLUMN: e.speaker}) for e in named]
    joined = check_speakers(guessed).renamed(guessed)
    group = np.array([e.speaker for e in joined])
    together = (group[:, None] == group) & ~np.eye(len(group), dtype=bool)
    same = person[:, None] == person
    hits, false = ((together & pairs).any(axis=1).mean() for pairs in (same, ~same))
    questioned = [same[tuple(map(int, pair.speakers))] for pair in check_speakers(named).alike]
    print(
        f"{name}: {len(entries)} recordings of {person.max() + 1} people. Guessed: {hits:.0%} "
        f"joined to their own voice, {false:.0%} to another's. Named: {sum(questioned)} true and "
        f"{len(questioned) - sum(questioned)} other pairs questioned."
    )
    if same.sum() > len(same):
        print(
            f"  AUC on arbitrary labels: {area(named):.2f} unchecked, {area(joined):.2f} checked, "
            f"{area(entries):.2f} with the true speakers."
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for corpus in corpora(Path(os.environ["VOXBOOTH_DATA"]), Path(folder)):
            report(*corpus)
