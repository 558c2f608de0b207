"""The log's files: appending, rotating and deleting. Every method may raise OSError."""

import fcntl
import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from voxbooth.core.records import Phonation, Visit, Window
from voxbooth.log.layout import KINDS, Kind, file_name, file_number, format_time, log_files
from voxbooth.log.reader import LogError, Logged, LogReader
from voxbooth.settings.schema import LogSettings

RESULT_FILE_BYTES = 4_000_000
FILES_IN_A_BUDGET = 5
# These hold results, so they start a new file each day: retention deletes whole files.
RESULT_KINDS: tuple[Kind, ...] = ("phonation", "visit", "window")


class LogInUseError(LogError):
    pass


class LogStore:
    """Holds no file open between writes, so it follows a folder that is moved or remounted."""

    def __init__(self, folder: Path, limits: LogSettings) -> None:
        self.folder = folder
        self.limits = limits
        self._lock: int | None = None
        self._current: dict[Kind, Path] = {}

    def claim(self) -> None:
        """Make the folder and lock it. The lock needs no file, and ends with the process."""
        with suppress(FileNotFoundError):
            if self._lock is not None and os.path.samestat(
                os.fstat(self._lock), self.folder.stat()
            ):
                return
        self.close()
        self.folder.mkdir(0o750, parents=True, exist_ok=True)
        _sync_folder(self.folder.parent)
        lock = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(lock)
            if isinstance(error, BlockingIOError):
                raise LogInUseError(
                    f"Another monitor is logging to {self.folder}. "
                    "Stop it, or give this one its own folder with --log-dir."
                ) from error
            raise
        self._lock = lock

    def append(self, kind: Kind, lines: list[bytes], now: datetime) -> None:
        """Write lines, removing from the list those that are done. Only windows skip the fsync."""
        self.claim()
        while lines:
            path, room = self._file_with_room(kind, len(lines[0]), now)
            count = 0
            while count < len(lines) and (room := room - len(lines[count])) >= 0:
                count += 1
            count = max(count, 1)
            _append(path, b"".join(lines[:count]), sync=kind != "window")
            del lines[:count]

    def expire(self, now: datetime) -> None:
        """Delete results older than the retention. Call this only with a synchronised clock."""
        if self.limits.retention_days is None:
            return
        self.claim()
        cutoff = now - timedelta(days=self.limits.retention_days)
        self._expire(Phonation, cutoff)
        self._expire(Visit, cutoff)
        self._expire(Window, cutoff)

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None
        self._current.clear()

    def _expire(self, kind: type[Logged], cutoff: datetime) -> None:
        undated: list[Path] = []
        for path in log_files(self.folder, KINDS[kind]):
            if _day(path) > f"{cutoff:%Y%m%d}":
                continue
            newest = self._newest_time(path, kind)
            # What was logged by an unset clock is only known to be older than what follows.
            if newest is None:
                undated.append(path)
            elif newest < format_time(cutoff.timestamp()):
                for expired in (*undated, path):
                    expired.unlink(missing_ok=True)
                undated.clear()

    def _newest_time(self, path: Path, kind: type[Logged]) -> str | None:
        """Return a time that no record in a file is later than, if the clock allows one."""
        newest, synced = "", False
        for record in LogReader(self.folder).records_in(path, kind):
            synced = record.clock_synced is True
            if synced:
                newest = max(newest, record.time)
        return newest if synced else None

    def _file_with_room(self, kind: Kind, needed: int, now: datetime) -> tuple[Path, int]:
        budget = self._budget_bytes(kind)
        limit = budget // FILES_IN_A_BUDGET if budget else RESULT_FILE_BYTES
        path = self._current.get(kind)
        if path is None or not path.exists():
            path = next(reversed(self._make_room(kind, limit)), None)
        if path and (kind not in RESULT_KINDS or _day(path) == f"{now:%Y%m%d}"):
            room = limit - path.stat().st_size
            if room >= needed:
                self._current[kind] = path
                return path, room
        self._make_room(kind, limit)
        path = self.folder / file_name(kind, file_number(path) + 1 if path else 1, now)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o640))
        _sync_folder(self.folder)
        self._current[kind] = path
        return path, limit

    def _make_room(self, kind: Kind, needed: int) -> list[Path]:
        """Delete the oldest files until the budget has room, and return those that remain."""
        paths = log_files(self.folder, kind)
        if budget := self._budget_bytes(kind):
            sizes = [path.stat().st_size for path in paths]
            excess = sum(sizes) + needed - budget
            while excess > 0 and paths:
                excess -= sizes.pop(0)
                paths.pop(0).unlink()
        return paths

    def _budget_bytes(self, kind: Kind) -> int | None:
        budgets_mb = {"window": self.limits.max_windows_mb, "event": self.limits.max_events_mb}
        return int(budgets_mb[kind] * 1e6) if kind in budgets_mb else None


def _day(path: Path) -> str:
    return path.name.split("-")[2][:8]


def _append(path: Path, content: bytes, *, sync: bool) -> None:
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND)
    try:
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            content = b"\n" + content  # A power cut left half a line.
        try:
            while content:
                content = content[os.write(descriptor, content) :]
            if sync:
                os.fsync(descriptor)
        except OSError:
            # These lines will be written again, and must then stand once and whole.
            with suppress(OSError):
                os.ftruncate(descriptor, size)
            raise
    finally:
        os.close(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make a new name in a folder survive a power cut."""
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
