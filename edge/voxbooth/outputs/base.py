"""What an output is given: records through a bounded queue, and the live snapshot."""

from typing import Literal, Protocol

import msgspec

from voxbooth.features.clock import Floats
from voxbooth.screening.records import Record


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


class Output(Protocol):
    def send(self, record: Record) -> None:
        """Take a stamped record. Called on this output's own thread, after the log has it."""

    def close(self) -> None: ...
