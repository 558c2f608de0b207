"""The status file, which a monitor rewrites in RAM each second for `status` and `doctor`."""

import errno
import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Record

FORMAT = 1
FILE_NAME = "status.json"
STALE_S = 10.0
"""Audio older than this means that the monitor is stuck, whatever it last said of itself."""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """Times are monotonic, which all processes share and no clock jump touches."""

    format: int = FORMAT
    pid: int
    booth: str
    run: str
    state: Literal["deaf", "waiting", "holding"]
    started_monotonic_s: float
    since_monotonic_s: float
    """When it last went deaf, or began to hear."""
    last_audio_monotonic_s: float | None
    microphone: str | None
    level_dbfs: float | None
    noise_floor_dbfs: float | None
    model: str
    threshold: float
    calibration: str | None
    log_dir: str | None
    last_result: Record | None
    faults: dict[str, str]
    fault_counts: dict[str, int]
    counters: dict[str, int | float]

    @property
    def audio_age_s(self) -> float | None:
        last_s = self.last_audio_monotonic_s
        return None if last_s is None else time.monotonic() - last_s

    @property
    def hears(self) -> bool:
        age_s = self.audio_age_s
        return self.state != "deaf" and age_s is not None and age_s < STALE_S


class StatusFile:
    """Of several monitors that share a runtime folder, the first one writes it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._lock: int | None = None

    def write(self, status: Status) -> None:
        """Raises OSError."""
        if self._lock is None and not self._claim():
            return
        draft = f"{self._path}.new"
        try:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o640)
            with os.fdopen(descriptor, "wb") as file:
                file.write(msgspec.json.encode(status))
            os.replace(draft, self._path)  # noqa: PTH105
        except FileNotFoundError:
            self.close()  # The folder was removed, as at a logout. The next write makes it again.

    def close(self) -> None:
        if self._lock is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(self._lock)
        self._lock = None

    def _claim(self) -> bool:
        folder = self._path.parent
        folder.mkdir(0o750, parents=True, exist_ok=True)
        # The file holds the last result, and anybody may have made a folder in /dev/shm.
        if folder.lstat().st_uid not in (0, os.getuid()):
            raise PermissionError(errno.EACCES, "It belongs to another user")
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(lock)
            return False
        self._lock = lock
        return True


def read_status(folder: Path) -> Status | None:
    """Return the status of the monitor that uses this runtime folder, or None if none runs."""
    path = folder / FILE_NAME
    try:
        status = msgspec.json.decode(path.read_bytes(), type=Status)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise VoxboothError(
            f"Cannot read {path}: {error.strerror}. "
            "Run this with sudo, or as a member of the service's group."
        ) from error
    except msgspec.DecodeError:
        status = None
    if status is None or status.format != FORMAT:
        raise VoxboothError(f"{path} is not from this version of voxbooth. Restart the monitor.")
    try:
        with suppress(PermissionError):
            os.kill(status.pid, 0)
    except ProcessLookupError:
        return None  # It was killed, and could not remove its file.
    return status
