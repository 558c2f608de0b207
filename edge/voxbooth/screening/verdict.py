"""From a finished take to its record. A verdict is given only when nothing speaks against it."""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

from voxbooth.core.clock import Floats
from voxbooth.core.records import RETRY, Phonation, Reason
from voxbooth.model.card import Card
from voxbooth.model.loading import Model
from voxbooth.screening.levels import mean_db
from voxbooth.screening.measures import Measures, measure
from voxbooth.screening.quality import is_clipped, is_narrowband
from voxbooth.screening.take import Take
from voxbooth.screening.tracker import FEWEST_WINDOWS

SCORE_DIGITS = 4
_TRACE_POINTS = 48


class Criteria(NamedTuple):
    model: Model
    threshold: float
    min_duration_s: float
    rate_hz: int


def judge(take: Take, criteria: Criteria) -> Phonation:
    card = criteria.model.card
    signal = take.signal() if take.scored else None
    level_db = mean_db([at.level_db for at in take.scored] or [take.level_db])
    snr_db = None if take.noise_db is None else _snr_db(level_db, take.noise_db)
    reason = _objection(take, signal, snr_db, criteria)
    # Measures of a spoilt take would describe the fault and not the voice.
    sound = signal is not None and reason in (None, "too_short")
    measures = measure(take, signal) if sound and signal is not None else Measures()
    scores = [] if reason else [round(at.heard.score, SCORE_DIGITS) for at in take.scored]
    severities = [at.heard.severity for at in take.scored if at.heard.severity is not None]
    score = pooled_score(sorted(scores), card) if scores else None
    return Phonation(
        id=os.urandom(16).hex(),
        start_s=round(take.start_s, 3),
        end_s=round(take.end_s, 3),
        duration_s=round(take.duration_s, 3),
        verdict=verdict_for(score, criteria.threshold, card),
        reason=reason,
        score=score,
        threshold=criteria.threshold,
        severity=round(quantile(sorted(severities), 0.5), 1) if scores and severities else None,
        level_dbfs=round(level_db, 1),
        snr_db=snr_db,
        model=criteria.model.sha256,
        trace=tuple(round(at, 3) for at in scores[:: -(-len(scores) // _TRACE_POINTS) or 1]),
        **measures._asdict(),
    )


def verdict_for(score: float | None, threshold: float, card: Card) -> str:
    return RETRY if score is None else card.classes[score >= threshold]


def pooled_score(ordered: Sequence[float], card: Card) -> float:
    return round(quantile(ordered, card.quantile), SCORE_DIGITS)


def quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolate in an ascending sequence, as numpy does."""
    place = share * (len(ordered) - 1)
    low, high = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    return low + (high - low) * (place - int(place))


def _objection(
    take: Take, signal: Floats | None, snr_db: float | None, criteria: Criteria
) -> Reason | None:
    """Return the first reason to retry. The booth's faults come before the visitor's."""
    card = criteria.model.card
    if take.endless:
        return "too_long"
    if take.interrupted:
        return "interrupted"
    if criteria.rate_hz < 2 * card.bandwidth_hz:
        return "narrowband"
    if snr_db is not None and snr_db < card.min_snr_db:
        return "noisy"
    # Before the vowel is judged, since hard clipping makes the gate unsure of it.
    if signal is not None and len(take.scored) > take.other_vowel_windows and is_clipped(signal):
        return "clipped"
    if signal is None or not take.is_open_vowel:
        # With no pause to measure the room in, only the gate can tell that it was loud.
        drowned = snr_db is None and take.drowned_windows > take.other_vowel_windows
        return "noisy" if drowned else "no_vowel"
    if is_narrowband(signal, card.bandwidth_hz):
        return "narrowband"
    if take.duration_s < criteria.min_duration_s:
        return "too_short"
    if not take.is_steady:
        return "unsteady"
    return "too_short" if len(take.scored) < FEWEST_WINDOWS else None


def _snr_db(level_db: float, noise_db: float) -> float:
    """The take's level holds the noise too, which is taken out first."""
    return round(10 * math.log10(max(10 ** ((level_db - noise_db) / 10) - 1, 0.1)), 1)
