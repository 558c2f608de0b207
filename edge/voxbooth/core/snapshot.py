"""How the booth is right now. The screens, /healthz, /metrics and MQTT all read this."""

import time
from typing import Literal

import msgspec

from voxbooth.core.clock import Floats
from voxbooth.core.records import CodeState

# Catches a scoring loop that is stuck, and so cannot report any fault itself.
STALE_AUDIO_S = 3.0

COUNTERS = {
    "audio_s": "Seconds of audio that were screened",
    "processing_s": "Seconds spent screening that audio",
    "overflows": "Times that audio was lost because it was not read in time",
    "microphone_faults": "Times that the microphone was lost, stalled or muted",
    "log_faults": "Times that the log could not be written",
    "records_held": "Records that are waiting for the disk now",
    "records_dropped": "Phonations and events that a full queue dropped",
    "windows_dropped": "Window records that a full queue or a failing disk dropped",
}
"""Every snapshot has these counters, and one `phonations_VERDICT` for each verdict so far."""

DEAF_FAULTS = frozenset({"microphone", "muted"})
"""The booth is deaf while one of these stands: no stream at all, or only constant samples."""


class Turn(msgspec.Struct, frozen=True, kw_only=True):
    """Whose turn it is, and what they should see."""

    participant: str | None = None
    """The code that waits for a visit, or else that of the visit under way."""
    code_state: CodeState | None = None
    language: str | None = None
    shown: str | None = None
    """The id of the visit whose result is up, or of the spoilt take whose advice is."""
    shown_for_s: float = 0.0


class Snapshot(msgspec.Struct, frozen=True, kw_only=True):
    """How the booth is right now. Replaced every hop, and never logged."""

    state: Literal["deaf", "waiting", "holding"]
    booth: str
    run: str
    microphone: str | None
    model: str
    threshold: float
    min_duration_s: float
    level_dbfs: float | None = None
    noise_floor_dbfs: float | None = None
    held_s: float = 0.0
    rolling: float | None = None
    last_audio_monotonic_s: float | None = None
    """When the last live block arrived. Readers derive its age, so a stuck loop shows too."""
    faults: dict[str, str] = {}
    """The faults that stand now, from name to cause and cure."""
    counters: dict[str, float] = {}
    spectrum: Floats | None = None
    """Log modulation depth (acoustic band, modulation bin) of the latest window of a vowel."""


def audio_age_s(snapshot: Snapshot) -> float | None:
    """Return the seconds since the last live audio, or None if there has been none."""
    heard_s = snapshot.last_audio_monotonic_s
    return None if heard_s is None else max(0.0, time.monotonic() - heard_s)


def hears(snapshot: Snapshot) -> bool:
    age_s = audio_age_s(snapshot)
    return snapshot.state != "deaf" and age_s is not None and age_s < STALE_AUDIO_S
