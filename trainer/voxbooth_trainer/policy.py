"""The limits that a new model's card is given. Those not named here are the edge's defaults.

The thresholds, the fusion and the likeness of voices are fitted in each run. These were chosen by
cross-validation, and `make accuracy` measures their effects.
"""

from voxbooth.model.hearing import FAULTS
from voxbooth.model.policy import Likeness, Limits, Listening

LISTENING = Listening()


def judged_limits(likeness: Likeness) -> Limits:
    """Return the limits of a model whose judge hears whole takes."""
    return Limits(
        most_spoilt={"vowel": 0.95, "sentence": 0.7},
        # Most phones suppress a little, and harmlessly, so that needs more proof.
        most_of_one_fault={**dict.fromkeys(FAULTS, 0.5), "suppressed": 0.8},
        least_bit_rates={"": 56_000, "opus": 40_000},
        likeness=likeness,
    )
