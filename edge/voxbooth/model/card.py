"""The card: everything a model file says about itself, stored as JSON in its metadata."""

from typing import Any, Literal

import msgspec

FORMAT = 1
FORMAT_KEY = "voxbooth.format"
CARD_KEY = "voxbooth.card"
SELF_TEST_KEY = "voxbooth.self_test"
CHECKSUM_KEY = "voxbooth.checksum"
BLANK_CHECKSUM = "-" * 64
"""The checksum is the SHA-256 of the file with this in the checksum's own place."""


class Corpus(msgspec.Struct, frozen=True, kw_only=True):
    """One manifest that the model learned from."""

    name: str
    speakers: int
    recordings: dict[str, int]
    """By label."""


class Card(msgspec.Struct, frozen=True, kw_only=True):
    purpose: Literal["screening", "research"]
    recipe: str
    front_end: str
    front_end_version: int
    gate_version: int
    bandwidth_hz: float
    min_snr_db: float
    quantile: float
    """The quantile of its window scores that is a phonation's score."""
    classes: tuple[str, str]
    """The verdicts for a score below the threshold, and for one at or above it."""
    threshold: float
    highest_threshold: float
    """The most that a site's calibration may raise the threshold to."""
    patient_percentiles: tuple[float, ...]
    """Percentiles 0 to 100 of the second class's out-of-fold scores, for expected sensitivity."""
    corpora: tuple[Corpus, ...]
    credits: tuple[str, ...] = ()
    results: dict[str, Any] = {}
    """Measured figures by name; each says in its name how it was measured."""
