"""What `voxbooth-train adapt` gains at a site that the starting model never heard.

python -m tests.benchmarks.foreign_sites FOLDER    # needs VOXBOOTH_DATA; FOLDER keeps the models

One corpus makes the starting model. The other is the site, in a room and through a microphone of
its own. Some of its people are adapted to, and the figures are on all the rest.
"""

import csv
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from voxbooth.core.clock import RATE_HZ
from voxbooth.model.loading import Model, load_model
from voxbooth.site.threshold import DEFAULT_SPECIFICITY
from voxbooth.visit.tasks import TASKS
from voxbooth_trainer.adaptation.adapting import teachable
from voxbooth_trainer.adaptation.describing import with_descriptions
from voxbooth_trainer.adaptation.learning import Teacher
from voxbooth_trainer.adaptation.visits import hear_site
from voxbooth_trainer.augmentation import acoustics
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import read_manifests
from voxbooth_trainer.export.model_file import with_card
from voxbooth_trainer.metrics import auc
from voxbooth_trainer.workers import SERIAL, reproducible_arithmetic

SITES = {"svd": ("pvqd", (20, 50, 150)), "pvqd": ("svd", (20, 50, 110))}
"""PVQD has too few labelled people to adapt to 150 and test on others."""
MOST_VISITS = 500
DRAWS = 20


def at_the_site(signal, rng):
    """Everybody meets the same room and microphone, and noise of their own."""
    signal = acoustics.reverberate(signal, np.random.default_rng(1), 0.5, 10)
    signal = acoustics.add_noise(signal, acoustics.coloured_noise(len(signal), rng, 1), 30)
    signal = acoustics.filtered(signal, [100, 300, 1000, 3000, 8000], [-10, 0, -3, 6, -8])
    return signal * 0.5 / np.abs(signal).max()


def site_manifest(data, name, folder):
    with (data / name / "visits.csv").open() as table:
        rows = [
            at for at in csv.DictReader(table) if at["label"] and at.get("pitch", "") in "usual"
        ]
    rng = np.random.default_rng(0)
    speakers = set(rng.permutation(sorted({at["speaker"] for at in rows}))[:MOST_VISITS])
    rows = [row for row in rows if row["speaker"] in speakers]
    (folder / name).mkdir(exist_ok=True)
    for number, row in enumerate(rows):
        signal = at_the_site(load_signal(data / name / row["file"])[0], rng)
        row["file"] = f"{number}.wav"
        soundfile.write(folder / name / row["file"], signal, RATE_HZ)
    with (folder / name / "site.csv").open("w") as table:
        writer = csv.DictWriter(table, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder / name / "site.csv"


class _Pickler(pickle.Pickler):
    def persistent_id(self, value):
        return next((name for name, task in TASKS.items() if task is value), None)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name):
        return TASKS[name]


def heard_at(data, name, folder):
    """Return the starting model's card, and the site's visits."""
    start, kept = folder / f"{SITES[name][0]}.onnx", folder / f"{name}.pickle"
    if not start.exists():
        fit = ["voxbooth-train", "fit", data / start.stem / "visits.csv", "-o", start]
        subprocess.run([Path(sys.executable).with_name(fit[0]), *fit[1:]], check=True)
    card = load_model(start).card
    if not kept.exists():
        model = Model(with_card(with_descriptions(start.read_bytes()), card), start.name)
        visits = hear_site(model, read_manifests([site_manifest(data, name, folder)]), SERIAL)
        with kept.open("wb") as file:
            _Pickler(file).dump(visits)
    with kept.open("rb") as file:
        return card, _Unpickler(file).load()


def shuffled(kind, local, rng):
    """Deal the local people's labels out anew."""
    visits, places = list(kind.visits), np.flatnonzero(local)
    for place, other in zip(places, rng.permutation(places), strict=True):
        entry = replace(visits[place].entry, label=kind.visits[other].entry.label)
        visits[place] = visits[place]._replace(entry=entry)
    return replace(kind, visits=visits)


def trial(kind, card, old, people, seed, *, shuffle):
    """Return the AUC gained, the healthy referred, the patients referred, and the trust."""
    rng = np.random.default_rng(seed)
    speakers = [rng.permutation(np.unique(kind.speakers[kind.labels == at])) for at in (0, 1)]
    healthy = round(people * len(speakers[0]) / sum(map(len, speakers)))
    local = np.isin(kind.speakers, [*speakers[0][:healthy], *speakers[1][: people - healthy]])
    site = (shuffled(kind, local, rng) if shuffle else kind).only(local)
    lesson = Teacher(site, card, DEFAULT_SPECIFICITY, seed).learn(np.ones(local.sum(), bool))
    labels = kind.labels[~local]
    scores, referred = (
        kind.only(~local).results(lesson.taught(card, kind.language))
        if lesson.fusion
        else (column[~local] for column in old)
    )
    gain = auc(scores, labels) - auc(old[0][~local], labels)
    return gain, referred[labels == 0].mean(), referred[labels == 1].mean(), lesson.trust


def main(folder):
    print("| Site | Heard | AUC before | People | Gain | Worst | Healthy referred |", end="")
    print(" Patients referred | Trust | Gain, shuffled |")
    for name, (_, sizes) in SITES.items():
        card, visits = heard_at(Path(os.environ["VOXBOOTH_DATA"]), name, folder)
        for kind in teachable(visits, card):
            old = scores, referred = kind.results(card)
            before = [referred[kind.labels == label].mean() for label in (0, 1)]
            for people in sizes:
                true, false = (
                    np.array(
                        [trial(kind, card, old, people, at, shuffle=shuffle) for at in range(DRAWS)]
                    )
                    for shuffle in (False, True)
                )
                gain, healthy, patients, trust = true.mean(axis=0)
                print(
                    f"| {name} ({len(kind.visits)}) | {kind.language or 'vowel'} "
                    f"| {auc(scores, kind.labels):.3f} | {people} | {gain:+.3f} "
                    f"| {true[:, 0].min():+.3f} | {before[0]:.0%} to {healthy:.0%} "
                    f"| {before[1]:.0%} to {patients:.0%} | {trust:.2f} "
                    f"| {false[:, 0].mean():+.3f} |",
                    flush=True,
                )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    with reproducible_arithmetic():
        main(Path(sys.argv[1]))
