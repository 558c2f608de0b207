"""From the evidence in a visit's answered takes to the voice's score and its ratings."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from voxbooth.core.criteria import VOWEL_ALONE, Criteria, Evidence, Scale, scale_with_sentence
from voxbooth.core.records import RETRY, Phonation, Sentence, TakeRecord, TaskName
from voxbooth.model.hearing import RATINGS, Head, evidence
from voxbooth.model.policy import SCORE_DIGITS, Policy
from voxbooth.visit.evidence import criteria_of, evidence_of
from voxbooth.visit.tasks.base import Take, Voice, mean_by_length
from voxbooth.visit.tasks.sentence import SENTENCE
from voxbooth.visit.tasks.vowel import VOWEL


class Assessment(NamedTuple):
    """What the voice comes to. Each field has the name and the meaning that it has in a record."""

    threshold: float
    verdict: str = RETRY
    score: float | None = None
    grounds: tuple[str, ...] = ()
    basis: tuple[TaskName, ...] = ()
    calibration: str | None = None
    severity: float | None = None
    roughness: float | None = None
    breathiness: float | None = None
    strain: float | None = None
    is_plain: bool = False
    """Whether a referred voice is plainly disordered, and not borderline."""


def assess_records(answered: Sequence[TakeRecord], criteria: Criteria) -> Assessment:
    """Speech always counts towards the ratings, and towards the score in a known language."""
    vowels = [record for record in answered if isinstance(record, Phonation)]
    readings = [record for record in answered if isinstance(record, Sentence)]
    vowel, speech = _pooled_evidence(vowels), _pooled_evidence(readings)
    ratings, name = _rate(criteria, vowel, speech), VOWEL_ALONE
    if vowel is None:
        scale = criteria.scales[name]
        return Assessment(scale.threshold, calibration=scale.calibration, **ratings)
    basis: tuple[TaskName, ...] = ("vowel",)
    counted = [vowel]
    if speech and scale_with_sentence(readings[-1].language) in criteria.scales:
        name, basis = scale_with_sentence(readings[-1].language), ("vowel", "sentence")
        counted.append(speech)
    scale = criteria.scales[name]
    score = _score(scale, vowel, sum(part.log_odds.get(name, 0.0) for part in counted))
    signs = _signs(criteria, vowels, readings, speech)
    grounds = ("score",) * (score >= scale.threshold) + signs
    # Raising the score, and not only the verdict, keeps the two from contradicting each other.
    highest = max(scale.threshold, scale.highest_threshold)
    if set(signs) - {"diplophonia"}:
        score = max(score, highest)
    elif "diplophonia" in criteria.referring_findings:
        score = max(score, _least_score(vowel.alternation, bool(signs), scale.threshold, highest))
    return Assessment(
        scale.threshold,
        criteria.classes[bool(grounds)],
        score,
        grounds,
        basis,
        scale.calibration,
        **ratings,
        is_plain=bool(signs) or score >= scale.plain_threshold,
    )


def assess(answered: Sequence[Take], policy: Policy, language: str | None = None) -> Assessment:
    """Assess takes that are still in memory under any policy, such as one that is being fitted."""
    records = [with_evidence(take, policy, language).record for take in answered]
    return assess_records(records, criteria_of(policy))


def with_evidence(take: Take, policy: Policy, language: str | None = None) -> Take:
    """Write what the model read in an answered vowel or sentence into the take's record."""
    record = take.record
    if isinstance(record, Sentence):
        record = replace(record, language=language)
    if take.voice and isinstance(record, Phonation | Sentence) and not record.reason:
        found = evidence_of(take.voice, policy, is_vowel=take.task is VOWEL)
        record = replace(record, evidence=found)
    return take._replace(record=record)


def _score(scale: Scale, vowel: Evidence, log_odds: float) -> float:
    window_score = vowel.window_score or 0.0
    if scale.window_weight is None:
        return round(window_score, SCORE_DIGITS)
    log_odds += scale.offset + scale.window_weight * evidence(window_score)[0]
    return round(0.5 + 0.5 * math.tanh(log_odds / 2), SCORE_DIGITS)


def _pooled_evidence(records: Sequence[Phonation | Sentence]) -> Evidence | None:
    """Return the evidence of several takes of one task as one, each weighted by its length."""
    records = [record for record in records if record.evidence]
    parts = [record.evidence for record in records if record.evidence]
    if len(parts) < 2:
        return parts[0] if parts else None
    ratings = zip(*(part.ratings for part in parts), strict=True)
    return Evidence(
        log_odds={
            name: mean_by_length(records, [part.log_odds[name] for part in parts]) or 0.0
            for name in parts[0].log_odds
        },
        window_score=mean_by_length(records, [part.window_score for part in parts]),
        ratings=tuple(mean_by_length(records, rating) for rating in ratings),
        alternation=max(part.alternation for part in parts),
    )


def pooled(takes: Sequence[Take]) -> Voice | None:
    """Return several takes of one task as one voice, each weighted by its length."""
    voices = [take.voice for take in takes if take.voice]
    if len(voices) < 2:
        return voices[0] if voices else None
    records = [take.record for take in takes]

    def means(rows: Sequence[Sequence[float]]) -> tuple[float, ...]:
        return tuple(mean_by_length(records, at) or 0.0 for at in zip(*rows, strict=True))

    disorder, window_score = means([(at.head.disorder, at.window_score) for at in voices])
    ratings = means([at.head.ratings for at in voices])
    head = Head(disorder, ratings, means([at.head.description for at in voices]))
    timbres = [at.timbre for at in voices]  # A whisper has none.
    return Voice(head, means(timbres) if all(timbres) else (), window_score)


def _least_score(alternation: float, is_found: bool, threshold: float, highest: float) -> float:
    """Diplophonia raises a score by degrees, so that a voice on its border does not leap."""
    if is_found:
        least = threshold + (highest - threshold) * min(max(2 * (alternation - 1), 0), 1)
        return round(least, SCORE_DIGITS)
    return round(min(alternation * threshold, threshold - 10**-SCORE_DIGITS), SCORE_DIGITS)


def _signs(
    criteria: Criteria,
    vowels: Sequence[Phonation],
    readings: Sequence[Sentence],
    speech: Evidence | None,
) -> tuple[str, ...]:
    """Return what refers a voice whatever its score. One vowel that shows a sign is enough."""
    severities = (_rate(criteria, vowel.evidence, speech)["severity"] or 0 for vowel in vowels)
    found = set(VOWEL.summarise(vowels)["findings"])
    found |= set(SENTENCE.summarise(readings)["findings"] if readings else ())
    return ("severe_rating",) * (max(severities) >= criteria.severe_rating) + tuple(
        finding for finding in criteria.referring_findings if finding in found
    )


def _rate(criteria: Criteria, vowel: Evidence | None, speech: Evidence | None) -> dict[str, Any]:
    """Return each rating by its name, from 0 to 100, or None if the model gives none."""
    parts = ((vowel, 1 - criteria.sentence_share), (speech, criteria.sentence_share))
    ratings: dict[str, float | None] = {}
    for index, name in enumerate(RATINGS):
        read = ((part.ratings[index], weight) for part, weight in parts if part)
        given = [(rating, weight) for rating, weight in read if rating is not None]
        total = sum(weight for _, weight in given)
        mean = sum(rating * weight for rating, weight in given) / total if total else None
        ratings[name] = None if mean is None else round(min(max(mean, 0.0), 100.0), 1)
    return ratings
