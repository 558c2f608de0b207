"""The feature rows of a list of recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxbooth.core.clock import Indices
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.dataset.store import RowStore, StoredRows

UNSCORED_REASONS = {
    "too_short": "shorter than one window (262 ms)",
    "no_vowel": "with no steady /a/",
    "sentence": "of a sentence and no vowel",
    "narrowband": "sampled at too low a rate for this recipe",
}


@dataclass(frozen=True, kw_only=True)
class FeatureTable:
    """A recording is known by its place in `entries`, and a row by its place in `recording`."""

    entries: Sequence[Entry]
    rate_hz: Indices
    level_dbfs: Reals
    duration_s: Reals
    unscored: Sequence[str | None]
    """Why a recording has no rows: a key of UNSCORED_REASONS."""

    store: RowStore
    recording: Indices
    window: Indices
    degraded: Mask
    slot: Indices

    @cached_property
    def speaker(self) -> Indices:
        """A number for each recording's speaker."""
        return np.unique([entry.speaker for entry in self.entries], return_inverse=True)[1]

    @cached_property
    def ratings(self) -> Reals:
        """Each recording's severity, NaN where it has none."""
        return np.array([entry.severity for entry in self.entries], float)

    @cached_property
    def scored(self) -> Mask:
        return np.array([reason is None for reason in self.unscored])

    @property
    def unscored_note(self) -> str:
        """Words to follow a count of speakers, which say why it is lower than the manifest's."""
        counts = Counter(filter(None, self.unscored))
        reasons = ", ".join(f"{n} {UNSCORED_REASONS[why]}" for why, n in counts.most_common())
        return f" after leaving out unusable recordings ({reasons})" if counts else ""

    def training_rows(self, recordings: Mask) -> Indices:
        return np.flatnonzero(recordings[self.recording])

    def test_rows(self, recordings: Mask) -> Indices:
        """Return the rows of the recordings as they are; degraded copies are never tested on."""
        return np.flatnonzero(recordings[self.recording] & ~self.degraded)

    def values(self, rows: Indices) -> StoredRows:
        return StoredRows(self.store, self.slot[rows])
