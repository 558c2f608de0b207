"""The card: everything a model file says about itself, stored as JSON in its metadata."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import msgspec

from voxbooth.model.hearing import Fault

FORMAT = 2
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


class Likeness(msgspec.Struct, frozen=True, kw_only=True):
    """How two takes' timbres are compared, to tell the visitor from somebody else."""

    squares: tuple[float, ...]
    products: tuple[float, ...]
    most_mismatch: float

    def mismatch(self, first: Iterable[float], second: Iterable[float]) -> float:
        terms = zip(self.squares, self.products, first, second, strict=True)
        return sum(square * (a * a + b * b) - product * a * b for square, product, a, b in terms)


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """What decides whether a take is answered. Probabilities are the judge's, unless named."""

    least_attempt: float
    """Of a held vowel, for a steady sound to get advice."""
    least_open_vowel: float
    least_gate: float
    """The gate's mean probability of a vowel. Only a sound that it flatly rejects is refused."""
    least_speech: float
    most_spoilt: dict[str, float]
    """By task: of all faults together."""
    most_of_one_fault: dict[str, float]
    """By fault. Most phones suppress a little, and harmlessly, so that needs more proof."""
    most_glide_semitones: float
    least_bit_rates: dict[str, int]
    """For each channel, by codec. The empty name stands for any other that loses sound."""
    severe_rating: float
    """No voice whose severity reads this much is `typical`."""
    sentence_share: float
    """In a rating from both tasks."""
    most_fall_db: float
    """From the vowel to the sentence. Fainter talk is somebody else's."""
    likeness: Likeness

    def spoils(self, task: str, faults: Mapping[Fault, float]) -> bool:
        plain = any(chance > self.most_of_one_fault[fault] for fault, chance in faults.items())
        return plain or sum(faults.values()) > self.most_spoilt[task]


class Fusion(msgspec.Struct, frozen=True, kw_only=True):
    """From `hearing.evidence` to a score between 0 and 1."""

    weights: tuple[float, ...]
    offset: float

    def score(self, evidence: Sequence[float]) -> float:
        logit = self.offset + sum(a * b for a, b in zip(self.weights, evidence, strict=True))
        return 0.5 + 0.5 * math.tanh(logit / 2)


class SentenceScoring(msgspec.Struct, frozen=True, kw_only=True):
    """How a vowel and a sentence are scored together. The last three fields are as Card's."""

    languages: dict[str, Fusion]
    """A sentence counts only in one of these."""
    threshold: float
    highest_threshold: float
    patient_percentiles: tuple[float, ...]


class Range(msgspec.Struct, frozen=True, kw_only=True):
    """The 5th, 50th and 95th percentiles of a measure, with one value from each speaker."""

    low: float
    middle: float
    high: float
    speakers: int


class Repeatability(msgspec.Struct, frozen=True):
    """How far a figure moves between repeated takes of one voice, in 19 of 20 pairs."""

    distance: float
    speakers: int


class TakeScoring(msgspec.Struct, frozen=True, kw_only=True):
    """What a model with an encoder adds to the score of its windows."""

    summary_version: int
    limits: Limits
    vowel: Fusion
    sentence: SentenceScoring | None = None
    rating_errors: dict[str, dict[str, float]] = {}
    """By what was heard (`vowel`, `sentence`, `both`) and by rating: nine in ten of the voices
    were within this of the clinicians' mean, out of fold. A rating that is absent is not given."""
    healthy: dict[str, dict[str, Range]] = {}
    """By a recording's field, and by `all`, `f` or `m`."""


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
    takes: TakeScoring | None = None
    """None in a model that scores windows alone, as all of format 1 do."""
    repeatability: dict[str, Repeatability] = {}
    """By figure, as in `cpps_db`, and for a score or a rating by what was heard: `score/both`."""
    corpora: tuple[Corpus, ...]
    credits: tuple[str, ...] = ()
    results: dict[str, Any] = {}
    """Measured figures by name; each says in its name how it was measured."""

    @property
    def sentence(self) -> SentenceScoring | None:
        return self.takes.sentence if self.takes else None
