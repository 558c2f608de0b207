"""The limits that a new model's card is given. Those not named here are the edge's defaults.

The thresholds, the fusion and the likeness of voices are fitted in each run. These were chosen by
cross-validation, and `make accuracy` measures their effects.
"""

from voxbooth.model.hearing import FAULTS
from voxbooth.model.policy import Following, Likeness, Limits, Listening
from voxbooth.model.templates import Template

LISTENING = Listening()
PAUSE_DB = 32.0
# Other talk matches a template of either kind by less than these, 99 times in 100.
LEAST_SPOKEN_MATCH = 0.32
LEAST_SYNTHETIC_MATCH = 0.24


def following(encoder: str, templates: dict[str, Template]) -> Following:
    return Following(
        encoder=encoder,
        templates=templates,
        least_taught_match=0.3,
        near_db=12,
        unheard_db=48,
        over_room_db=6,
        under_peak_db=30,
        pause_db=PAUSE_DB,
        step_costs=(0.25, 0, 0.05, 0.15),
        leap_cost=1.0,
        drawl_s=0.3,
        least_lead=2.5,
        least_share=0.3,
        ending_slices=(7, 20),
        least_ending=0.5,
        after_s=0.22,
        patience_s=3.5,
        shortest_s=0.4,
        longest_s=22,
    )


def judged_limits(likeness: Likeness) -> Limits:
    """Return the limits of a model whose judge hears whole takes."""
    return Limits(
        most_spoilt={"vowel": 0.995, "sentence": 0.7},
        # Most phones suppress a little, and harmlessly, so that needs more proof. Echo in a vowel
        # clears no patient, and `suspicion_margin` holds back the referrals that it can cause.
        most_of_one_fault={**dict.fromkeys(FAULTS, 0.5), "suppressed": 0.8, "echo": 0.99},
        least_bit_rates={"": 56_000, "opus": 40_000},
        least_rare_vowel=0.95,
        gate_say=0.5,
        # The training vowels' jitter is 0.11% or more, and their pitch is 430 Hz or less.
        least_jitter_percent=0.09,
        highest_try_hz=450,
        least_whisper=0.95,
        least_other=0.7,
        least_short_attempt=0.65,
        least_suspicion=0.2,
        suspicion_margin=0.4,
        noise_margin=0.03,
        most_read_fall_db=20,
        referring_findings=("diplophonia", "voiceless"),
        likeness=likeness,
    )
