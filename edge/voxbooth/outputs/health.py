"""Whether the booth hears. The screens, /healthz, /metrics and MQTT all give this one answer."""

import time

from voxbooth.outputs.base import Snapshot

# Catches a scoring loop that is stuck, and so cannot report any fault itself.
STALE_AUDIO_S = 3.0


def audio_age_s(snapshot: Snapshot) -> float | None:
    """Return the seconds since the last live audio, or None if there has been none."""
    heard_s = snapshot.last_audio_monotonic_s
    return None if heard_s is None else max(0.0, time.monotonic() - heard_s)


def hears(snapshot: Snapshot) -> bool:
    age_s = audio_age_s(snapshot)
    return snapshot.state != "deaf" and age_s is not None and age_s < STALE_AUDIO_S
