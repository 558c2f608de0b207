"""The reasons to retry, as one ordered table. A take is answered only if none of them holds."""

import math
from collections.abc import Callable
from functools import partial

from voxbooth.core.records import Reason
from voxbooth.model.hearing import FAULTS, ROUGHENING, Fault
from voxbooth.model.policy import Policy
from voxbooth.visit.tasks.base import Facts


def first_objection(facts: Facts, policy: Policy) -> Reason | None:
    return next((reason for reason, holds in OBJECTIONS if holds(facts, policy)), None)


def _most_fall_db(facts: Facts, policy: Policy) -> float:
    return policy.limits.most_read_fall_db if facts.words == "all" else policy.limits.most_fall_db


def _is_noisy(facts: Facts, policy: Policy) -> bool:
    return facts.snr_db is not None and facts.snr_db < policy.min_snr_db


def _sounds_spoilt(facts: Facts, policy: Policy) -> bool:
    return facts.hearing is not None and policy.limits.spoils(facts.task, facts.hearing.faults)


def _is_clipped(facts: Facts, policy: Policy) -> bool:
    """Every other fault's advice brings the visitor closer or leaves them be, which worsens it."""
    clipped = facts.hearing and facts.hearing.conditions["clipped"] >= policy.limits.clipped_first
    return bool(clipped) and (_is_noisy(facts, policy) or _sounds_spoilt(facts, policy))


def _worst_fault_is(fault: Fault, facts: Facts, policy: Policy) -> bool:
    is_worst = facts.hearing and max(FAULTS, key=facts.hearing.conditions.__getitem__) == fault
    is_the_voice = fault == "compressed" and _is_excused(facts, policy)
    return bool(is_worst) and not is_the_voice and _sounds_spoilt(facts, policy)


def _is_excused(facts: Facts, policy: Policy) -> bool:
    return facts.severity >= policy.limits.excusing_rating


def _may_be_no_throat(facts: Facts, policy: Policy) -> bool:
    """The gate knows little of the rarest voices, so here the judge alone is asked."""
    chance = facts.hearing.sounds["open_vowel"] if facts.hearing else 1.0
    is_rare = facts.voiceless or facts.hnr_db > policy.limits.flawless_hnr_db
    return is_rare and chance < policy.limits.least_rare_vowel


def _is_unsteady(facts: Facts, policy: Policy) -> bool:
    limits = policy.limits
    enough_s = min(policy.listening.steady_share * facts.duration_s, limits.ample_held_s)
    wavers = facts.held_s < enough_s or facts.glide_semitones > limits.most_glide_semitones
    return wavers and not _is_excused(facts, policy)


def _rate_hz(facts: Facts) -> float:
    return facts.source.rate_hz if facts.source else math.inf


def _bit_rate_share(facts: Facts, policy: Policy) -> float:
    """Return the bit rate of each channel as a multiple of the least that the model takes."""
    coding, least = facts.source and facts.source.coding, policy.limits.least_bit_rates
    if not (least and coding and coding.bit_rate_bps):
        return math.inf
    return coding.bit_rate_bps / least.get(coding.codec, least[""])


def _may_be_the_codecs(facts: Facts, policy: Policy) -> bool:
    """Coding adds roughness and takes none away, so only a narrow referral is in doubt."""
    channels = 2 if facts.source and facts.source.coding and facts.source.coding.is_stereo else 1
    barely_enough = channels * _bit_rate_share(facts, policy) < policy.limits.ample_bit_rate
    return barely_enough and 0 <= facts.margin < policy.limits.coding_margin


def _may_be_the_faults(fault: Fault, facts: Facts, policy: Policy) -> bool:
    """The surer the judge is of a fault that roughens, the wider a referral it could cause."""
    limits, (chance, suspected) = policy.limits, facts.suspicion
    is_suspected = suspected == fault and chance >= limits.least_suspicion
    return is_suspected and 0 <= facts.margin < limits.suspicion_margin * chance


def _may_be_the_noises(facts: Facts, policy: Policy) -> bool:
    """Hiss that is no fault yet still sounds a little like breath in the voice."""
    if not facts.hearing:
        return False
    chance, clean = (facts.hearing.conditions[at] for at in ("some_noise", "clean"))
    return chance > clean and 0 <= facts.margin < policy.limits.noise_margin * chance


OBJECTIONS: tuple[tuple[Reason, Callable[[Facts, Policy], bool]], ...] = (
    # Is it the visitor at all?
    ("too_long", lambda it, _: it.endless),
    ("faint", lambda it, policy: it.fall_db > _most_fall_db(it, policy)),
    ("other_voice", lambda it, policy: it.mismatch > policy.limits.likeness.most_mismatch),
    # The booth's faults come before the visitor's.
    ("interrupted", lambda it, _: it.interrupted),
    ("narrowband", lambda it, policy: _rate_hz(it) < 2 * policy.bandwidth_hz),
    ("compressed", lambda it, policy: _bit_rate_share(it, policy) < 1),
    ("clipped", _is_clipped),
    ("noisy", _is_noisy),
    *((fault, partial(_worst_fault_is, fault)) for fault in FAULTS),
    # Did the visitor do what was asked?
    ("no_vowel", lambda it, policy: it.open_vowel < policy.limits.least_open_vowel),
    ("no_vowel", _may_be_no_throat),
    ("no_vowel", lambda it, policy: it.gate < policy.limits.least_gate),
    ("too_short", lambda it, _: it.words == "some"),
    ("other_words", lambda it, _: it.words == "none"),
    ("too_short", lambda it, _: it.duration_s < it.least_duration_s),
    ("unsteady", _is_unsteady),
    ("too_short", lambda it, policy: it.windows < policy.listening.fewest_windows),
    ("compressed", _may_be_the_codecs),
    *((fault, partial(_may_be_the_faults, fault)) for fault in ROUGHENING),
    ("noisy", _may_be_the_noises),
)
