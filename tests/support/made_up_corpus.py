"""Small corpora of synthetic voices, and recipes cut down to match."""

import csv
from pathlib import Path

import numpy as np
import soundfile
from click.testing import CliRunner

from voxbooth.audio.synthetic import vowel
from voxbooth_trainer.cli.main import main
from voxbooth_trainer.corpora.manifest import Entry

RATE_HZ = 25_000
DIAGNOSES = ("Polyp", "Ödem", "Paresis")
QUICK_BOOTH = Path(__file__).with_name("quick_booth.toml")


def write_corpus(folder, speakers=24, seed=0, duration_s=0.6):
    """Odd speakers are hoarse. The diagnosis sets the pitch, and the rating follows the noise."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(speakers):
        hoarse, kind = number % 2, number // 2 % len(DIAGNOSES)
        hnr_db = rng.uniform(4, 14) if hoarse else rng.uniform(22, 32)
        signal = vowel(
            duration_s,
            RATE_HZ,
            f0_hz=(110, 170, 250)[kind] * rng.uniform(0.95, 1.05),
            jitter_percent=1.2 if hoarse else 0.3,
            shimmer_percent=7 if hoarse else 2,
            hnr_db=hnr_db,
            drift_percent=0.5,
            seed=1000 * seed + number,
        )
        soundfile.write(folder / f"{number}.wav", signal, RATE_HZ)
        rows.append(
            {
                "file": f"{number}.wav",
                "speaker": f"s{seed}-{number}",
                "label": "pathological" if hoarse else "healthy",
                "diagnosis": DIAGNOSES[kind] if hoarse else "",
                "sex": "fm"[kind == 0],
                "age": 20 + number + 15 * hoarse,
                "severity": round(100 - 3 * hnr_db),
            }
        )
    return write_rows(folder / "manifest.csv", rows)


def read_rows(manifest):
    """Return the rows with absolute paths, ready to be changed and written somewhere else."""
    with manifest.open(encoding="utf-8") as file:
        return [row | {"file": str(manifest.parent / row["file"])} for row in csv.DictReader(file)]


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def entry(speaker, label=None, **fields):
    """Return a manifest's row whose audio is never read."""
    origin = {"path": Path("a.wav"), "file": "a.wav", "manifest": Path("m.csv"), "row": 2}
    return Entry(**origin, speaker=speaker, label=label, **fields)


def run_trainer(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
