"""Real people who held a vowel and read a sentence at one sitting."""

import csv
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from voxbooth.audio.files.opening import read_audio
from voxbooth.audio.resample import resample

VOICE_DBFS = -25


class Reader(NamedTuple):
    row: dict
    vowel: np.ndarray
    sentence: np.ndarray


def readers(table, every=1, **wanted):
    """Yield them at 25 kHz, with both takes at one level."""
    visits = defaultdict(dict)
    with table.open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines):
            if wanted.items() <= row.items() and row.get("pitch", "") in ("", "usual"):
                visits[row["visit"]][row["task"]] = row
    for rows in [rows for rows in visits.values() if len(rows) == 2][::every]:
        takes = (_staged(table.parent / rows[task]["file"]) for task in ("vowel", "sentence"))
        yield Reader(rows["vowel"], *takes)


def _staged(path):
    sound = resample(*read_audio(path))
    return np.float32(sound * 10 ** (VOICE_DBFS / 20) / sound.std())
