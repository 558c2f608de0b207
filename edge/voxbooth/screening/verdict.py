"""From a finished take to its record. A verdict is given only when nothing speaks against it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from voxbooth.core.clock import HOP_S, WINDOW_S, Floats
from voxbooth.core.records import Phonation, Reason, Sentence
from voxbooth.features.analysis import FRAMES_PER_HOP
from voxbooth.features.frames import frame_table
from voxbooth.features.spectrum import FRAMES_PER_WINDOW
from voxbooth.model.card import Card
from voxbooth.model.hearing import Hearing
from voxbooth.model.loading import Model
from voxbooth.screening import noise, objections
from voxbooth.screening.levels import mean_db
from voxbooth.screening.measures import Measures, glide_semitones, measure, measure_speech
from voxbooth.screening.objections import Source
from voxbooth.screening.speech import SHORTEST_S, Utterance
from voxbooth.screening.take import STEADY_SHARE, Scored, Take, frames_of
from voxbooth.screening.voices import (
    SCORE_DIGITS,
    Ratings,
    Thresholds,
    Voice,
    assess,
    is_same_speaker,
    verdict_for,
)

LONGEST_HEARD_S = 3.0
"""The encoder hears this much of a vowel, from its middle."""
_HEARD_WINDOWS = int((LONGEST_HEARD_S - WINDOW_S) / HOP_S) + 1
_TRACE_POINTS = 48
_FAULTS_OF_HOLDING = (None, "too_short", "unsteady", "no_vowel")
# If the judge plainly hears noise under the voice, pauses this much quieter have been gated.
_GATED_SNR_DB = 38
_PLAINLY = 0.95
_PLAINLY_SICK = 1.5


class Criteria(NamedTuple):
    model: Model
    thresholds: Thresholds
    min_duration_s: float
    source: Source
    origin_s: float
    """The time of the stream's first sample."""


class Vowel(NamedTuple):
    phonation: Phonation
    voice: Voice | None
    windows: Sequence[Scored]
    """Those that its score rests on."""


def judge_vowel(take: Take, criteria: Criteria, *, interrupted: bool) -> Vowel | None:
    """Return None for a sound that was no attempt."""
    card, hearing = criteria.model.card, None
    windows = take.voiced if card.takes else take.scored
    if card.takes and not objections.may_be_attempt(take):
        return None
    table = frames_of(windows) if windows else None
    if card.takes:
        hearing = criteria.model.hear(*heard_part(take, windows, table))
        if not objections.is_attempt(take, hearing, card.takes.limits):
            return None
    level_db = mean_db([at.level_db for at in windows] or [take.level_db])
    snr_db = _believed(noise.snr_db(level_db, take.noise_db), hearing)
    reason: Reason | None = "too_long" if take.endless else "interrupted" if interrupted else None
    reason = reason or _objection(take, table, hearing, snr_db, criteria)
    measures = Measures()
    if table is not None and not take.endless:
        measures = measure(table, take.signal(windows))
        # The others would describe the fault and not the voice.
        measures = measures if reason in _FAULTS_OF_HOLDING else measures.of_pitch()
    scores = [] if reason else [round(at.heard.score, SCORE_DIGITS) for at in windows]
    score = pooled_score(sorted(scores), card) if scores else None
    ratings = Ratings()
    voice = None
    if score is not None and hearing:
        diplophonic = "diplophonia" in measures.findings
        traits = hearing.vowel_timbre, measures.f0_hz, level_db, take.duration_s
        voice = Voice(hearing.vowel, *traits, score, diplophonic)
        _, score, threshold, ratings = assess(card, criteria.thresholds, voice)
        if objections.may_be_the_codecs(criteria.source, card, score, threshold):
            reason, score, scores, voice, ratings = "compressed", None, [], None, Ratings()
    elif score is not None and windows[0].heard.severity is not None:
        severities = sorted(at.heard.severity or 0 for at in windows)
        ratings["severity"] = round(quantile(severities, 0.5), 1)
    phonation = Phonation(
        id=os.urandom(16).hex(),
        start_s=round(criteria.origin_s + take.start_s, 3),
        end_s=round(criteria.origin_s + take.end_s, 3),
        duration_s=round(take.duration_s, 3),
        verdict=verdict_for(score, criteria.thresholds.vowel, card),
        reason=reason,
        score=score,
        threshold=criteria.thresholds.vowel,
        level_dbfs=round(level_db, 1),
        snr_db=snr_db,
        model=criteria.model.sha256,
        trace=tuple(round(at, 3) for at in scores[:: -(-len(scores) // _TRACE_POINTS) or 1]),
        **measures._asdict(),
        **ratings,
    )
    return Vowel(phonation, voice, windows)


def heard_part(
    take: Take, windows: Sequence[Scored], table: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return the audio and the part of the windows' frame table that the encoder is given."""
    table = frames_of(windows) if table is None else table
    middle = windows[max(0, (len(windows) - _HEARD_WINDOWS) // 2) :]
    middle = [at for at in middle if at.window < middle[0].window + _HEARD_WINDOWS]
    start, last = ((middle[at].window - windows[0].window) * FRAMES_PER_HOP for at in (0, -1))
    return take.signal(middle), table[start : last + FRAMES_PER_WINDOW]


def _objection(
    take: Take,
    table: Floats | None,
    hearing: Hearing | None,
    snr_db: float | None,
    criteria: Criteria,
) -> Reason | None:
    """Return the first reason to retry. The booth's faults come before the visitor's."""
    card = criteria.model.card
    if fault := objections.fault_of_source(criteria.source, card):
        return fault
    if card.takes and hearing and table is not None:
        limits, windows = card.takes.limits, take.voiced
        fault = objections.fault_of_sound(hearing, "vowel", snr_db, card)
        gate = sum(at.heard.any_vowel for at in windows) / len(windows)
        is_open = (
            hearing.sounds["open_vowel"] >= limits.least_open_vowel and gate >= limits.least_gate
        )
        if not is_open:
            fault = fault or "no_vowel"
        enough = take.held_s >= min(STEADY_SHARE * take.duration_s, 1.5 * objections.HELD_S)
        steady = enough and glide_semitones(table) <= limits.most_glide_semitones
        if hearing.vowel.ratings[0] >= _PLAINLY_SICK * limits.severe_rating:
            # Such a voice cannot be held steady, and its own noise is much like a codec's.
            steady, fault = True, None if fault == "compressed" and is_open else fault
    else:
        windows, steady = take.scored, take.is_steady
        fault = objections.fault_by_rule(take, snr_db, card)
    return fault or objections.fault_of_holding(
        take, len(windows), steady=steady, min_duration_s=criteria.min_duration_s
    )


def judge_speech(
    talk: Utterance, criteria: Criteria, vowel: Voice | None, language: str | None
) -> tuple[Sentence, Voice | None] | None:
    """Return None for what is no speech or, given a vowel, is somebody else's."""
    card = criteria.model.card
    assert card.takes
    limits = card.takes.limits
    if vowel and talk.level_db < vowel.level_db - limits.most_fall_db:
        return None
    table = frame_table(talk.signal)
    hearing = criteria.model.hear(talk.signal, table)
    measures, duration_s = measure_speech(table), talk.end_s - talk.start_s
    voice = Voice(
        hearing.sentence, hearing.sentence_timbre, measures.f0_hz, talk.level_db, duration_s
    )
    if hearing.sounds["speech"] < limits.least_speech:
        return None
    if vowel and not is_same_speaker(limits, vowel, voice):
        return None
    snr_db = _believed(noise.snr_db(talk.level_db, talk.noise_db), hearing)
    fault: Reason | None = "interrupted" if talk.interrupted else None
    fault = fault or objections.fault_of_source(criteria.source, card)
    fault = fault or objections.fault_of_sound(hearing, "sentence", snr_db, card)
    reason = fault or ("too_short" if duration_s < SHORTEST_S else None)
    basis, score, threshold, ratings = (
        assess(card, criteria.thresholds, vowel, voice, language)
        if vowel and not reason
        else ((), None, None, Ratings())
    )
    sentence = Sentence(
        id=os.urandom(16).hex(),
        start_s=round(criteria.origin_s + talk.start_s, 3),
        end_s=round(criteria.origin_s + talk.end_s, 3),
        duration_s=round(duration_s, 3),
        reason=reason,
        f0_hz=measures.f0_hz,
        cpps_db=None if fault else measures.cpps_db,
        level_dbfs=round(talk.level_db, 1),
        snr_db=snr_db,
        basis=basis,
        score=score,
        threshold=threshold,
        model=criteria.model.sha256,
        **ratings,
    )
    return sentence, None if reason else voice


def _believed(snr_db: float | None, hearing: Hearing | None) -> float | None:
    if snr_db is None or hearing is None or snr_db < _GATED_SNR_DB:
        return snr_db
    noisy = sum(hearing.conditions[at] for at in ("some_noise", "noisy", "suppressed"))
    return None if noisy > _PLAINLY else snr_db


def pooled_score(ordered: Sequence[float], card: Card) -> float:
    return round(quantile(ordered, card.quantile), SCORE_DIGITS)


def quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolate in an ascending sequence, as numpy does."""
    place = share * (len(ordered) - 1)
    low, high = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    return low + (high - low) * (place - int(place))
