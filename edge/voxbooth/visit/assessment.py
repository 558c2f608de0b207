"""From what the model read in a visit's answered takes to its score and its ratings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from voxbooth.core.records import RETRY, TaskName
from voxbooth.model.hearing import RATINGS, Head
from voxbooth.model.policy import SCORE_DIGITS, Policy, Scoring
from voxbooth.visit.tasks.base import Take, Voice, mean_by_length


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


def assess(answered: Sequence[Take], policy: Policy, language: str | None = None) -> Assessment:
    """Speech always counts towards the ratings, and towards the score in a known language."""
    vowels = [take for take in answered if take.task.name == "vowel"]
    vowel = pooled(vowels)
    spoken = [take for take in answered if take.task.name == "sentence"]
    speech = pooled(spoken)
    ratings = _rate(policy, vowel, speech)
    if vowel is None:
        threshold = round(policy.threshold, SCORE_DIGITS)
        return Assessment(threshold, RETRY, None, (), (), policy.calibration, *ratings)
    scoring: Scoring = policy
    basis: tuple[TaskName, ...] = ("vowel",)
    fusion, heads = policy.fusion, [vowel.head]
    if speech and policy.sentence and language in policy.sentence.languages:
        scoring, basis = policy.sentence, ("vowel", "sentence")
        fusion, heads = policy.sentence.languages[language], [vowel.head, speech.head]
    score = fusion.score(vowel.window_score, *heads) if fusion else vowel.window_score
    score, threshold = (round(at, SCORE_DIGITS) for at in (score, scoring.threshold))
    signs = _signs(policy, vowels, spoken, speech)
    grounds = ("score",) * (score >= threshold) + signs
    # Raising the score, and not only the verdict, keeps the two from contradicting each other.
    highest = max(threshold, round(scoring.highest_threshold, SCORE_DIGITS))
    if set(signs) - {"diplophonia"}:
        score = max(score, highest)
    elif "diplophonia" in policy.limits.referring_findings:
        alternation = max(take.voice.alternation for take in vowels if take.voice)
        score = max(score, _least_score(alternation, bool(signs), threshold, highest))
    verdict = policy.classes[bool(grounds)]
    return Assessment(threshold, verdict, score, grounds, basis, scoring.calibration, *ratings)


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
    policy: Policy, vowels: Sequence[Take], spoken: Sequence[Take], speech: Voice | None
) -> tuple[str, ...]:
    """Return what refers a voice whatever its score. One vowel that shows a sign is enough."""
    limits = policy.limits
    severe = any((_rate(policy, at.voice, speech)[0] or 0) >= limits.severe_rating for at in vowels)
    summaries = (
        at[0].task.summarise([take.record for take in at]) for at in (vowels, spoken) if at
    )
    found = {name for summary in summaries for name in summary["findings"]}
    return ("severe_rating",) * severe + tuple(
        at for at in limits.referring_findings if at in found
    )


def _rate(policy: Policy, vowel: Voice | None, speech: Voice | None) -> list[float | None]:
    """Return the ratings in the order of RATINGS, from 0 to 100."""
    share, ratings = policy.limits.sentence_share, list[float | None]()
    for index in range(len(RATINGS)):
        given = [
            (voice.head.ratings[index], weight)
            for voice, weight in ((vowel, 1 - share), (speech, share))
            if voice and not math.isnan(voice.head.ratings[index])
        ]
        total = sum(weight for _, weight in given)
        mean = sum(rating * weight for rating, weight in given) / total if total else None
        ratings.append(None if mean is None else round(min(max(mean, 0.0), 100.0), 1))
    return ratings
