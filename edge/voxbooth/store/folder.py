"""A monitor's hold on its log folder."""

import fcntl
import os
import threading
from pathlib import Path

from voxbooth.store.files import is_at, sync_folder
from voxbooth.store.reader import LogError
from voxbooth.system import mounts

_HELD = "Results are held in memory, so do not restart until then."


class LogInUseError(LogError):
    pass


class FolderGoneError(LogError):
    pass


class LogFolder:
    """The folder of a log, which one monitor at a time may claim.

    It never makes a folder in the place of one that may come back and hide it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: int | None = None
        self._volumes: set[Path] = set()
        self._is_elsewhere = False
        self._changing = threading.RLock()

    def claim(self) -> None:
        """Make the folder and lock it. The lock needs no file, and ends with the process."""
        with self._changing:
            if self._lock is not None:
                if is_at(self._lock, self._path):
                    return
                self._is_elsewhere = _has_a_name(self._lock)
                self.release()
            mounted = mounts.mount_points(mounts.MOUNTED, self._path)
            self._require(mounted)
            self._path.mkdir(0o750, parents=True, exist_ok=True)
            sync_folder(self._path.parent)
            self._lock = self._take_lock()
            self._volumes = mounted

    def release(self) -> None:
        with self._changing:
            if self._lock is not None:
                os.close(self._lock)
            self._lock = None

    def _require(self, mounted: set[Path]) -> None:
        expected = self._volumes | mounts.mount_points(mounts.EXPECTED, self._path)
        if absent := expected - mounted:
            raise FolderGoneError(
                f"The log's volume {min(absent)} is not mounted. Mount it. {_HELD}"
            )
        if self._is_elsewhere and not self._path.exists():
            raise FolderGoneError(
                f"The log folder {self._path} has gone. Put it back, or make a new one. {_HELD}"
            )

    def _take_lock(self) -> int:
        lock = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(lock)
            if isinstance(error, BlockingIOError):
                raise LogInUseError(
                    f"Another monitor is logging to {self._path}. "
                    "Stop it, or give this one its own folder with --log-dir."
                ) from error
            raise
        return lock


def _has_a_name(descriptor: int) -> bool:
    """Whether an open folder was moved or unmounted, and not deleted."""
    try:
        return os.fstat(descriptor).st_nlink > 0
    except OSError:
        return True
