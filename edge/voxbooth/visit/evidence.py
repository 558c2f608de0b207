"""From the model's output and its card to what is logged: a take's evidence, and the criteria."""

import math

from voxbooth.core.criteria import VOWEL_ALONE, Criteria, Evidence, Scale, scale_with_sentence
from voxbooth.model.hearing import Head
from voxbooth.model.policy import SCORE_DIGITS, Fusion, Policy, Scoring
from voxbooth.visit.tasks.base import Voice

_DIGITS = 6
_EVEN_ODDS = 0.5


def criteria_of(policy: Policy) -> Criteria:
    """Return what `decide` needs of a model's policy."""
    scales = {VOWEL_ALONE: _scale(policy, policy.fusion)}
    if policy.sentence:
        for language, fusion in policy.sentence.languages.items():
            scales[scale_with_sentence(language)] = _scale(policy.sentence, fusion)
    return Criteria(
        classes=policy.classes,
        scales=scales,
        severe_rating=policy.limits.severe_rating,
        referring_findings=policy.limits.referring_findings,
        sentence_share=policy.limits.sentence_share,
    )


def evidence_of(voice: Voice, policy: Policy, *, is_vowel: bool) -> Evidence:
    """Reduce what the model read in a vowel or a sentence to its terms in the visit's score."""
    head, limits = voice.head, policy.limits
    # A fusion is linear, so a head's term is what it adds to that of a head of zeros.
    blank = Head(0.0, (0.0,), (0.0,) * len(head.description))
    log_odds = {}
    if is_vowel and policy.fusion:
        log_odds[VOWEL_ALONE] = _term(policy.fusion, head)
    for language, fusion in policy.sentence.languages.items() if policy.sentence else ():
        heads = (head, blank) if is_vowel else (blank, head)
        log_odds[scale_with_sentence(language)] = _term(fusion, *heads)
    chance, fault = voice.suspicion
    shift = limits.suspicion_margin * chance if chance >= limits.least_suspicion else 0.0
    return Evidence(
        log_odds=log_odds,
        window_score=voice.window_score if is_vowel else None,
        ratings=tuple(None if math.isnan(each) else round(each, _DIGITS) for each in head.ratings),
        alternation=round(float(voice.alternation), _DIGITS),
        shift=round(shift, _DIGITS),
        fault=fault if shift else "",
    )


def _term(fusion: Fusion, *heads: Head) -> float:
    return round(fusion.logit(_EVEN_ODDS, *heads) - fusion.offset, _DIGITS)


def _scale(lines: Scoring, fusion: Fusion | None) -> Scale:
    return Scale(
        threshold=round(lines.threshold, SCORE_DIGITS),
        highest_threshold=round(lines.highest_threshold, SCORE_DIGITS),
        plain_threshold=lines.plain_threshold,
        calibration=lines.calibration,
        offset=fusion.offset if fusion else 0.0,
        window_weight=fusion.weights[0] if fusion else None,
    )
