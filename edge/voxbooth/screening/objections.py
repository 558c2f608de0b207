"""Whether a sound was an attempt at all, and the first reason why it cannot be answered."""

import math
from typing import NamedTuple

from voxbooth.audio.files.decoded import Coding
from voxbooth.core.records import Reason, Task
from voxbooth.model.card import Card, Limits
from voxbooth.model.hearing import FAULTS, Hearing
from voxbooth.screening.quality import is_clipped, is_narrowband
from voxbooth.screening.take import Take
from voxbooth.screening.tracker import FEWEST_WINDOWS

HELD_S = 0.8
"""Of windows. With its attack and its release, such a sound lasts about a second."""
_HELD_SOUND_S = 0.92
_SPEECH_SHARE = 0.25
_ALONE_SHARE = 0.7
_SURE = 0.99
_AMPLE_BIT_RATE = 1.4
_CODING_MARGIN = 0.1
# Every other fault's advice brings the visitor closer or leaves them be, which worsens clipping.
_CLIPPED_FIRST = 0.3


class Source(NamedTuple):
    """What is known of the audio before any of it is heard."""

    rate_hz: int
    coding: Coding | None = None


def may_be_attempt(take: Take) -> bool:
    """Say whether the judge should hear it. A syllable is short, and has talk around it."""
    if take.reported or _is_long(take):
        return True
    fills_it = len(take.held) > 1 and take.held_s >= _ALONE_SHARE * take.duration_s
    passed = take.is_attempt or len(take.scored) == len(take.held) > FEWEST_WINDOWS
    return passed and fills_it and (take.alone or take.interrupted)


def is_doubtful(take: Take) -> bool:
    """Say whether a take is short, and the gate unsure of it. Only a sure judge makes it count."""
    return not (take.reported or take.is_attempt or _is_long(take))


def _is_long(take: Take) -> bool:
    return take.held_s >= HELD_S and take.duration_s >= _HELD_SOUND_S


def is_attempt(take: Take, hearing: Hearing, limits: Limits) -> bool:
    if take.reported:
        return True
    if is_doubtful(take):
        return hearing.held_vowel >= _SURE
    held_on = take.sustained and take.held_s >= HELD_S
    # Among other words, a sound that is at all like speech is speech.
    is_talk = not take.alone and hearing.sounds["speech"] > _SPEECH_SHARE * hearing.held_vowel
    return not is_talk and hearing.held_vowel >= (limits.least_attempt if held_on else 0.5)


def fault_of_source(source: Source, card: Card) -> Reason | None:
    if source.rate_hz < 2 * card.bandwidth_hz:
        return "narrowband"
    return "compressed" if _bit_rate_share(source, card) < 1 else None


def may_be_the_codecs(source: Source, card: Card, score: float, threshold: float) -> bool:
    """Say whether a referral is so narrow that a low bit rate could have caused it.

    Coding adds roughness and takes none away, so a `typical` needs no such doubt.
    """
    channels = 2 if source.coding and source.coding.is_stereo else 1
    barely_enough = channels * _bit_rate_share(source, card) < _AMPLE_BIT_RATE
    return barely_enough and threshold <= score < threshold + _CODING_MARGIN


def _bit_rate_share(source: Source, card: Card) -> float:
    """Return the bit rate as a multiple of the least that the model takes."""
    if not (card.takes and source.coding and source.coding.bit_rate_bps):
        return math.inf
    least = card.takes.limits.least_bit_rates
    return source.coding.bit_rate_bps / least.get(source.coding.codec, least[""])


def fault_of_sound(hearing: Hearing, task: Task, snr_db: float | None, card: Card) -> Reason | None:
    """The pauses and the take's own sound must both be free of fault."""
    noisy = snr_db is not None and snr_db < card.min_snr_db
    assert card.takes
    if not noisy and not card.takes.limits.spoils(task, hearing.faults):
        return None
    if hearing.conditions["clipped"] >= _CLIPPED_FIRST:
        return "clipped"
    fault: Reason = max(FAULTS, key=hearing.conditions.__getitem__)
    return "noisy" if noisy else fault


def fault_by_rule(take: Take, snr_db: float | None, card: Card) -> Reason | None:
    """Judge a vowel as a model without an encoder must: by its pauses, its peaks and the gate."""
    if snr_db is not None and snr_db < card.min_snr_db:
        return "noisy"
    signal = take.signal(take.scored) if take.scored else None
    # Before the vowel is judged, since hard clipping makes the gate unsure of it.
    if signal is not None and len(take.scored) > take.other_vowel_windows and is_clipped(signal):
        return "clipped"
    is_open = take.is_open_vowel or (card.purpose == "research" and take.is_breathy_vowel)
    if signal is None or not is_open:
        # With no pause to measure the room in, only the gate can tell that it was loud.
        drowned = snr_db is None and take.drowned_windows > take.other_vowel_windows
        return "noisy" if drowned else "no_vowel"
    return "narrowband" if is_narrowband(signal, card.bandwidth_hz) else None


def fault_of_holding(
    take: Take, windows: int, *, steady: bool, min_duration_s: float
) -> Reason | None:
    if take.duration_s < min_duration_s:
        return "too_short"
    if not steady:
        return "unsteady"
    return "too_short" if windows < FEWEST_WINDOWS else None
