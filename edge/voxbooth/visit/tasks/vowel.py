"""The held "aaah", with which every visit begins."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from voxbooth.core.clock import HOP_S, RATE_HZ, WINDOW_S, Floats
from voxbooth.core.records import RETRY, Phonation, Reason
from voxbooth.core.snapshot import Wording
from voxbooth.features.analysis import FRAMES_PER_HOP
from voxbooth.features.log_mel import colour
from voxbooth.features.measures import Measures, glide_semitones, harmonics_of, measure
from voxbooth.features.spectrum import FRAMES_PER_WINDOW
from voxbooth.listening.held import HeldSound, Scored, frames_of
from voxbooth.listening.levels import mean_db
from voxbooth.model.by_rule import WindowsHeard
from voxbooth.model.hearing import Hearing
from voxbooth.model.policy import SCORE_DIGITS, Limits
from voxbooth.visit.tasks.base import (
    FAULTS_OF_HOLDING,
    Asking,
    Audio,
    Context,
    Facts,
    Take,
    Task,
    Voice,
    believed_snr_db,
    pooled_field,
)

LONGEST_HEARD_S = 3.0
"""The encoder hears this much of a vowel, from its middle."""
_HEARD_WINDOWS = int((LONGEST_HEARD_S - WINDOW_S) / HOP_S) + 1
_TRACE_POINTS = 48
_POOLED = ("level_dbfs", "level_db_spl", "distance_cm", "snr_db", *Measures._fields[:-1])


def least_chance(sound: HeldSound, limits: Limits) -> float | None:
    """Return how sure the judge must be of a held vowel, or None if it need not be asked.

    A syllable is short, and has talk around it.
    """
    if sound.reported:
        return 0.0  # The screen has shown it being held, so it must be answered.
    if sound.held_s >= limits.long_held_s and sound.duration_s >= limits.long_sound_s:
        return limits.least_attempt
    begins_alone = sound.after_pause and sound.sustained
    stands_alone = (sound.alone or sound.interrupted or begins_alone) and len(sound.held) > 1
    # The judge alone takes some single words for a vowel.
    gate = max(at.heard.any_vowel for at in sound.held.values())
    is_no_word = sound.duration_s >= limits.long_sound_s or gate >= sound.limits.faintly_vowel
    return limits.least_short_attempt if stands_alone and is_no_word else None


def heard_part(sound: HeldSound, table: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the audio and the part of the sound's frame table that the encoder is given."""
    windows = sound.voiced
    table = frames_of(windows) if table is None else table
    middle = windows[max(0, (len(windows) - _HEARD_WINDOWS) // 2) :]
    middle = [at for at in middle if at.window < middle[0].window + _HEARD_WINDOWS]
    start, last = ((middle[at].window - windows[0].window) * FRAMES_PER_HOP for at in (0, -1))
    return sound.signal(middle), table[start : last + FRAMES_PER_WINDOW]


def quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolate in an ascending sequence, as numpy does, and round as a score is."""
    place = share * (len(ordered) - 1)
    low, high = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    return round(low + (high - low) * (place - int(place)), SCORE_DIGITS)


def _hear(sound: HeldSound, context: Context) -> Take | None:
    policy = context.policy
    if (least := least_chance(sound, policy.limits)) is None:
        return None
    windows = sound.voiced
    table, gate = frames_of(windows), _windows_heard(windows)
    heard = heard_part(sound, table)
    hearing = context.model.hear(*heard, gate)
    any_vowel = gate.open_vowel + gate.other_vowel + gate.drowned_vowel
    both = policy.limits.with_gate(hearing, any_vowel)
    is_doubted = max(hearing.held_vowel, both.held_vowel) < least
    if is_doubted and not _is_lone_note(sound, hearing, policy.limits):
        return None
    if least and _is_talk(sound, hearing, policy.limits):
        return None
    signal = sound.signal(windows)
    harmonics = harmonics_of(table, signal)
    measures = Measures() if sound.endless else measure(table, signal, harmonics)
    if is_doubted and not _may_be_sung(measures, policy.limits):
        return None
    level_db = mean_db([at.level_db for at in windows])
    scores = [round(at.heard.score, SCORE_DIGITS) for at in windows]
    record = Phonation(
        **context.placed(sound.start_s, sound.end_s),
        **measures._asdict(),
        verdict=RETRY,
        threshold=policy.threshold,
        calibration=policy.calibration,
        level_dbfs=round(level_db, 1),
        snr_db=believed_snr_db(level_db, sound.noise_db, hearing, policy.limits),
        trace=tuple(round(at, 3) for at in scores[:: -(-len(scores) // _TRACE_POINTS)]),
    )
    facts = Facts(
        task=VOWEL.name,
        source=context.source,
        hearing=hearing,
        snr_db=record.snr_db,
        endless=sound.endless,
        interrupted=sound.interrupted,
        duration_s=sound.duration_s,
        least_duration_s=context.min_duration_s,
        open_vowel=both.sounds["open_vowel"],
        voiceless="voiceless" in measures.findings,
        hnr_db=measures.hnr_db or 0.0,
        gate=any_vowel,
        held_s=sound.held_s,
        windows=len(windows),
        glide_semitones=glide_semitones(table),
        severity=hearing.vowel.ratings[0],
        suspicion=hearing.suspicion,
    )
    of_windows = quantile(sorted(scores), policy.quantile)
    voice = Voice(
        hearing.vowel,
        hearing.vowel_timbre,
        of_windows,
        colour(heard[0][:RATE_HZ]),
        harmonics.alternation,
        hearing.suspicion,
    )
    audio = Audio(sound.signal(windows).copy(), context.source.rate_hz)
    return Take(VOWEL, record, voice, facts, audio)


def _is_lone_note(sound: HeldSound, hearing: Hearing, limits: Limits) -> bool:
    is_long = sound.sustained and sound.held_s >= limits.long_held_s and not sound.endless
    return sound.alone and is_long and hearing.sounds["speech"] < limits.least_speech


def _may_be_sung(measures: Measures, limits: Limits) -> bool:
    """A bright, sung vowel can pass for a violin. Advice harms no violin, and silence a singer."""
    f0_hz, jitter_percent = measures.f0_hz or math.inf, measures.jitter_percent or 0
    return f0_hz < limits.highest_try_hz and jitter_percent > limits.least_jitter_percent


def _is_talk(sound: HeldSound, hearing: Hearing, limits: Limits) -> bool:
    """Among other words, a sound that is at all like speech is speech."""
    like_speech = hearing.sounds["speech"] > limits.most_speech_share * hearing.held_vowel
    return like_speech and not sound.alone


def _windows_heard(windows: Sequence[Scored]) -> WindowsHeard:
    columns = zip(*(at.heard[:3] for at in windows), strict=True)
    severities = sorted(at.heard.severity for at in windows if at.heard.severity is not None)
    severity = quantile(severities, 0.5) if severities else math.nan
    return WindowsHeard._make([*(sum(chances) / len(windows) for chances in columns), severity])


def _say(asking: Asking) -> Wording:
    if asking.reason:
        return Wording("retry", "retry_title", f"retry_{asking.reason}", "retry_next")
    return Wording("vowel", "waiting_title", "waiting_text", "waiting_next")


def _spoil(record: Phonation, reason: Reason) -> Phonation:
    pitch_only = Measures(record.f0_hz, record.f0_sd_hz)._asdict()
    return replace(
        record,
        reason=reason,
        trace=(),
        evidence=None,
        **({} if reason in FAULTS_OF_HOLDING else pitch_only),
    )


def _summarise(records: Sequence[Phonation]) -> dict[str, Any]:
    return {name: pooled_field(records, name) for name in _POOLED} | {
        "duration_s": round(sum(record.duration_s or 0 for record in records), 3),
        "findings": tuple(dict.fromkeys(at for record in records for at in record.findings)),
        "phonations": sum(not record.reason for record in records),
    }


VOWEL = Task(
    name="vowel",
    record_type=Phonation,
    accepts="held sound",
    hear=_hear,
    say=_say,
    spoil=_spoil,
    summarise=_summarise,
    tries=3,
    opens_visit=True,
    wait_s=20.0,
    default_with="nothing",
)
