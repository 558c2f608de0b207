"""The trainer's time and memory, and the papers' own protocols. Needs VOXBOOTH_DATA.

python -m tests.benchmarks.training_cost [fit | tenfold] [RECIPE...]
python -m tests.benchmarks.training_cost protocols

Each command runs as a user would run it, with an empty feature cache. A load average above the
number of cores means that other work lengthened the wall time.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from tests.support.made_up_corpus import read_rows, write_rows
from voxbooth_trainer.recipes.loading import BUNDLED

SVD = Path(os.environ["VOXBOOTH_DATA"]).resolve() / "svd" / "manifest.csv"
TRAINER = [sys.executable, "-c", "from voxbooth_trainer.cli.main import main; main()"]
PROTOCOLS = {"markaki": ["--repeats", "40"], "godino": ["--split-70-30"]}


def run(title, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        start = time.monotonic()
        child = subprocess.Popen(
            [*TRAINER, *arguments],
            env=os.environ | {"XDG_CACHE_HOME": cache},
            stdout=subprocess.DEVNULL,
        )
        _, status, used = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - start
    if status:
        sys.exit(f"{title} failed")
    cpu_s, peak_gb = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9
    cost = f"{wall_s:.0f} s, {cpu_s:.0f} s of CPU, {peak_gb:.2f} GB"
    print(f"{title}: {cost}; load average {os.getloadavg()[0]:.1f}", flush=True)


def fit(folder, recipes, manifest=SVD, title="fit"):
    for recipe in recipes:
        run(f"{title} {recipe}", "fit", manifest, "--recipe", recipe, "-o", folder / "model.onnx")


def tenfold(folder, recipes):
    """Ten speakers for each real one: the voice up to 5% faster or slower, in faint noise."""
    rows, rng = [], np.random.default_rng(0)
    for row in read_rows(SVD):
        signal, rate_hz = soundfile.read(row["file"])
        for step in range(-5, 5):
            path = folder / f"{len(rows)}.flac"
            noise = rng.normal(0, signal.std() / 300, len(signal))
            soundfile.write(path, 0.9 * signal + noise, rate_hz * (100 + step) // 100)
            rows.append(row | {"file": path, "speaker": f"{row['speaker']}{step:+}"})
    fit(folder, recipes, write_rows(folder / "manifest.csv", rows), "fit on ten times SVD,")


def protocols(folder, recipes):
    for recipe in filter(PROTOCOLS.get, recipes):
        options = ["--recipe", recipe, *PROTOCOLS[recipe]]
        run(f"evaluate {' '.join(options)}", "evaluate", SVD, *options, "-o", folder)
        metrics = json.loads((folder / "metrics.json").read_bytes())
        for level in ("recording", "window"):
            for name, intervals in metrics[level]["intervals"].items():
                spans = (
                    f"{over} {low:.3f} to {high:.3f}" for over, (low, high) in intervals.items()
                )
                print(f"  {level} {name}: {metrics[level][name]:.3f};", "; ".join(spans))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, tenfold, protocols)}
    for name in sys.argv[1:2] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), sys.argv[2:] or sorted(BUNDLED))
