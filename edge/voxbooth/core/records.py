"""What the pipeline reports. docs/records.md explains each field to users."""

from typing import Any, Literal

import msgspec

Record = dict[str, Any]
"""A record as outputs and the log see it: `msgspec.to_builtins` of one below, or an event."""

TYPICAL = "typical"
REFER = "refer"
RETRY = "retry"
Reason = Literal[
    "too_short",
    "too_long",
    "unsteady",
    "noisy",
    "clipped",
    "narrowband",
    "interrupted",
    "no_vowel",
    "unreadable",
]


class Window(msgspec.Struct, frozen=True, tag="window"):
    t_s: float
    """The window's centre, in seconds since the stream began."""
    score: float
    rolling: float


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    """What a phonation and a recording have in common. A `retry` has no score and no severity."""

    verdict: str
    reason: Reason | None = None
    score: float | None = None
    threshold: float
    severity: float | None = None
    duration_s: float | None = None
    f0_hz: float | None = None
    f0_sd_hz: float | None = None
    cpps_db: float | None = None
    hnr_db: float | None = None
    jitter_percent: float | None = None
    shimmer_percent: float | None = None
    level_dbfs: float | None = None
    snr_db: float | None = None
    model: str
    """The SHA-256 of the model file."""


class Phonation(Outcome, frozen=True, kw_only=True, tag="phonation"):
    id: str
    start_s: float
    end_s: float
    trace: tuple[float, ...] = ()
    """Up to 48 window scores from start to end, kept here because window records rotate away."""


class Recording(Outcome, frozen=True, kw_only=True, tag="recording"):
    file: str
    phonations: int = 0
    """How many answered phonations the result pools."""
    error: str | None = None
    """For `unreadable`, the cause and the cure."""


def short_id(phonation_id: str) -> str:
    """Return the part of an id that a visitor is shown and staff search for."""
    return phonation_id[:8].upper()
