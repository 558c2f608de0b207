"""Every figure in docs/model-card.md, on speakers and kinds of sound that the model has not heard.

    VOXBOOTH_DATA=... python -m tests.benchmarks.booth [--models FOLDER]

Needs praat-parselmouth.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from pathlib import Path

from joblib import Parallel, delayed

from tests.benchmarks.booth import tables
from tests.benchmarks.booth.held_out import FOLDS, Material, train_models
from tests.benchmarks.booth.listening import hear_fold, hear_other_site
from voxbooth.model.loading import load_model


def measure(folder):
    material, parallel = Material.read(Path(os.environ["VOXBOOTH_DATA"])), Parallel(-1)
    folder.mkdir(parents=True, exist_ok=True)
    if len(list(folder.glob("*.onnx"))) < 2 * FOLDS + 1:
        train_models(material, folder, parallel)
    jobs = [delayed(hear_fold)(material, folder, fold) for fold in range(FOLDS)]
    heard = defaultdict(list)
    for part in parallel([*jobs, delayed(hear_other_site)(material, folder)]):
        for trial, found in part.items():
            heard[trial] += found
    cards = {model.sha256: model.card for model in map(load_model, folder.glob("*.onnx"))}
    return heard, cards


def report(heard, cards):
    print(tables.accuracy(heard, cards))
    print(tables.other_site(heard, cards))
    print(tables.subgroups(heard))
    print(tables.robustness(heard))
    print(tables.other_sounds(heard))
    print(tables.other_vowels(heard))
    print(tables.same_voice(heard))
    print(tables.against_praat(heard))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="keep the trained models here, and reuse them")
    with tempfile.TemporaryDirectory() as scratch:
        report(*measure(parser.parse_args().models or Path(scratch)))
