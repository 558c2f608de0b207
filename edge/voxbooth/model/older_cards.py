"""Bringing a card of an older format up to date. Nothing else knows a card's age."""

import math
from typing import Any

import msgspec

from voxbooth.model.policy import SCORE_DIGITS, even_mismatch, limits_by_rule

_MOST_PATIENTS_MISSED_PERCENT = 30


def up_to_date(fields: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 had no `limits` of their own, and all that an encoder adds in `takes`."""
    if "limits" in fields:
        return fields
    takes = fields.pop("takes", None)
    if takes is None:
        return fields | {
            "limits": msgspec.to_builtins(limits_by_rule()),
            "highest_threshold": min(fields["highest_threshold"], _sensitive_enough(fields)),
        }
    likeness = takes["limits"]["likeness"]
    likeness["late_mismatch"] = even_mismatch(likeness["squares"], likeness["products"])
    takes["limits"]["excusing_rating"] = 1.5 * takes["limits"]["severe_rating"]
    return {**fields, **takes, "fusion": takes["vowel"]}


def _sensitive_enough(fields: dict[str, Any]) -> float:
    """These cards did not say that a calibration must still find seven patients in ten."""
    score = fields["patient_percentiles"][_MOST_PATIENTS_MISSED_PERCENT]
    scale: int = 10**SCORE_DIGITS
    return math.floor(float(score) * scale + 1e-6) / scale
