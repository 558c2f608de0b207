"""From what the model read in a visit's takes to its score and its ratings."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypedDict, cast

from voxbooth.core.records import RETRY, Task
from voxbooth.model.card import Card, Limits
from voxbooth.model.hearing import RATINGS, Head, evidence

SCORE_DIGITS = 4


class Ratings(TypedDict, total=False):
    severity: float | None
    roughness: float | None
    breathiness: float | None
    strain: float | None


class Voice(NamedTuple):
    """One answered take. It describes a person, so it never leaves the memory."""

    head: Head
    timbre: tuple[float, ...]
    f0_hz: float | None
    level_db: float
    duration_s: float
    window_score: float = 0.5
    diplophonic: bool = False
    worst_severity: float = 0.0
    """Among the takes that were pooled into it."""


class Thresholds(NamedTuple):
    vowel: float
    sentence: float
    """For a vowel and a sentence together."""

    @classmethod
    def of(cls, card: Card, vowel: float | None, sentence: float | None) -> "Thresholds":
        """A threshold that is not given is the model's own."""
        vowel = card.threshold if vowel is None else vowel
        sentence = (card.sentence or card).threshold if sentence is None else sentence
        return cls(round(vowel, SCORE_DIGITS), round(sentence, SCORE_DIGITS))


class Assessment(NamedTuple):
    basis: tuple[Task, ...]
    score: float
    threshold: float
    ratings: Ratings


def assess(
    card: Card,
    thresholds: Thresholds,
    vowel: Voice,
    speech: Voice | None = None,
    language: str | None = None,
) -> Assessment:
    """Speech always counts towards the ratings, and towards the score in a known language."""
    assert card.takes
    limits, together = card.takes.limits, card.sentence
    ratings = rate(limits, vowel, speech)
    basis: tuple[Task, ...]
    if speech and together and language in together.languages:
        basis, threshold, highest = ("vowel", "sentence"), thresholds[1], together.highest_threshold
        clues = evidence(vowel.window_score, vowel.head, speech.head)
        score = together.languages[language].score(clues)
    else:
        basis, threshold, highest = ("vowel",), thresholds[0], card.highest_threshold
        score = card.takes.vowel.score(evidence(vowel.window_score, vowel.head))
    # With no speech to settle it, a clear vowel must not hide a severe one.
    severity = max(ratings["severity"] or 0, 0 if speech else vowel.worst_severity)
    if vowel.diplophonic or severity >= limits.severe_rating:
        # Raising the score, and not only the verdict, keeps the two from contradicting each other.
        score = max(score, highest, threshold)
    return Assessment(basis, round(score, SCORE_DIGITS), threshold, ratings)


def rate(limits: Limits, vowel: Voice | None, speech: Voice | None) -> Ratings:
    shares = ((vowel, 1 - limits.sentence_share), (speech, limits.sentence_share))
    ratings = {}
    for index, name in enumerate(RATINGS):
        given = [(voice.head.ratings[index], share) for voice, share in shares if voice]
        rating = weighted_mean([pair for pair in given if not math.isnan(pair[0])])
        ratings[name] = None if rating is None else round(min(max(rating, 0), 100), 1)
    return cast(Ratings, ratings)


def is_same_speaker(limits: Limits, vowel: Voice, other: Voice) -> bool:
    """Say whether another take's pitch and timbre fit whoever held the vowel."""
    return limits.likeness.mismatch(vowel.timbre, other.timbre) <= limits.likeness.most_mismatch


def pooled(voices: Sequence[Voice]) -> Voice:
    """Return several takes of one task as one, each weighted by its length."""

    def mean(values: Sequence[float]) -> float:
        return (
            sum(value * at.duration_s for value, at in zip(values, voices, strict=True)) / total_s
        )

    total_s = sum(voice.duration_s for voice in voices)
    ratings = zip(*(voice.head.ratings for voice in voices), strict=True)
    return Voice(
        Head(mean([voice.head.disorder for voice in voices]), tuple(map(mean, ratings))),
        tuple(map(mean, zip(*(voice.timbre for voice in voices), strict=True))),
        weighted_mean([(voice.f0_hz, voice.duration_s) for voice in voices if voice.f0_hz]),
        mean([voice.level_db for voice in voices]),
        total_s,
        mean([voice.window_score for voice in voices]),
        any(voice.diplophonic for voice in voices),
        max(voice.head.ratings[0] for voice in voices) if len(voices) > 1 else 0.0,
    )


def weighted_mean(pairs: Sequence[tuple[float, float]]) -> float | None:
    total = sum(weight for _, weight in pairs)
    return sum(value * weight for value, weight in pairs) / total if total else None


def verdict_for(score: float | None, threshold: float, card: Card) -> str:
    return RETRY if score is None else card.classes[score >= threshold]
