"""Every figure in docs/model-card.md, on speakers and kinds of sound that the model has not heard.

    VOXBOOTH_DATA=... python -m tests.benchmarks.booth [--models FOLDER] [--encoder FILE] [TRIAL...]

Needs ffmpeg, espeak-ng and the dependency group `reference`.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from pathlib import Path

from joblib import Parallel, delayed

from tests.benchmarks.booth import tables
from tests.benchmarks.booth.held_out import FOLDS, WITHOUT_LA, Corpora, train_models
from tests.benchmarks.booth.listening import TRIALS, hear_fold, hear_other_sites
from voxbooth.model.loading import BUNDLED_MODEL
from voxbooth_trainer.workers import Workers


def measure(folder, trials, encoder):
    corpora = Corpora.read(Path(os.environ["VOXBOOTH_DATA"]))
    folder.mkdir(parents=True, exist_ok=True)
    if not all((folder / f"{name}.onnx").exists() for name in (*range(FOLDS), WITHOUT_LA)):
        train_models(corpora, folder, Workers.for_terminal(), encoder)
    for trial in trials:
        jobs = [delayed(hear_fold)(corpora, folder, fold, [trial]) for fold in range(FOLDS)]
        jobs += [delayed(hear_other_sites)(corpora, folder)] * (trial == "files")
        heard = defaultdict(list)
        for part in Parallel(-1)(jobs):
            for name, found in part.items():
                heard[name] += found
        for report in tables.OF_TRIAL[trial]:
            print(report(heard), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="keep the trained models here, and reuse them")
    parser.add_argument("--encoder", type=Path, default=BUNDLED_MODEL, help="or a model with it")
    parser.add_argument("trials", nargs="*", help=f"any of {', '.join(TRIALS)}; all by default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.models or Path(scratch), arguments.trials or TRIALS, arguments.encoder)
