"""What an output is given: records through a bounded queue, and a handle on the running booth.

An optional output is a module with a function `open_output(booth: Booth) -> Output`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import msgspec

from voxbooth.features.clock import Floats
from voxbooth.screening.records import Record

if TYPE_CHECKING:
    from voxbooth.service.settings import Settings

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


class Booth(Protocol):
    """The running monitor. Any thread may use it, and nothing here blocks."""

    @property
    def settings(self) -> "Settings": ...

    @property
    def config_path(self) -> Path | None:
        """The settings file, beside which its relative paths lie."""

    @property
    def log_dir(self) -> Path | None:
        """None when no log is kept."""

    @property
    def state_dir(self) -> Path:
        """Where an output keeps what must outlive the run. It may not exist yet."""

    @property
    def snapshot(self) -> Snapshot: ...

    @property
    def participant(self) -> str | None:
        """The code that the next take will carry."""

    def set_participant(self, code: str | None, lapse_s: float) -> None:
        """Put a code on the takes that begin from now, until `lapse_s` pass with no take."""

    def fault(self, name: str, message: str) -> None:
        """Report a standing fault with its cause and cure. Repeats make no further event."""

    def recover(self, name: str) -> None:
        """End a fault. Does nothing if it does not stand."""


class Output(Protocol):
    def send(self, record: Record) -> None:
        """Take a stamped record. Called on this output's own thread, after the log has it."""

    def close(self) -> None: ...
