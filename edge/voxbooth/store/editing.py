"""How commands change a log, one at a time, whether or not a monitor is running.

A monitor's own appends take no part in this lock, so screening never waits for a command.
"""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from voxbooth.core.atomic import staged
from voxbooth.core.records import Event, Visit
from voxbooth.core.staff_records import Correction
from voxbooth.store import files
from voxbooth.store.layout import FORMAT, KINDS, file_day, file_name, file_number, format_time
from voxbooth.store.reader import LogError, LogReader
from voxbooth.system.wall_clock import clock_synced

LOCK = ".lock"


@contextmanager
def holding(folder: Path) -> Iterator[OSError | None]:
    """Keep every other command out of a log. Yield why it cannot be changed, if it cannot."""
    refusal: OSError | None = None
    descriptor = None
    try:
        # Root may write anywhere, but a folder with no write permission is meant to stay as it is.
        if not (folder.stat().st_mode & stat.S_IWUSR and os.access(folder, os.W_OK)):
            number = errno.EROFS if os.statvfs(folder).f_flag & os.ST_RDONLY else errno.EACCES
            refusal = OSError(number, os.strerror(number))
        descriptor = _open_lock(folder / LOCK, may_create=refusal is None)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        refusal = refusal or error
    try:
        yield refusal
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Wrap a change to a log, so that a failure names its cure."""
    try:
        yield
    except OSError as error:
        cure = (
            "Run this with sudo, or make the folder writable."
            if isinstance(error, PermissionError)
            else "Free some space or make the folder writable, and run this again."
        )
        raise LogError(f"Cannot change the log {folder}: {error.strerror}. {cure}") from error


def stamped(records: Sequence[Correction]) -> list[bytes]:
    """Return the lines of one command's corrections."""
    stamp = {"format": FORMAT, "time": format_time(time.time()), "run": os.urandom(8).hex()}
    synced = clock_synced()
    return [
        msgspec.json.encode(msgspec.structs.replace(record, **stamp, clock_synced=synced, seq=seq))
        + b"\n"
        for seq, record in enumerate(records, 1)
    ]


def add(log: LogReader, kind: type[Correction], lines: Sequence[bytes]) -> None:
    """Put corrections on the disk, all or none. Call it while holding the log. Raises OSError."""
    now, content = datetime.now(UTC), b"".join(lines)
    last = next(reversed(log.files(kind)), None)
    # Written whole and renamed, since half of an erasure's list would leave half a person.
    if last and file_day(last) == f"{now:%Y%m%d}" and file_number(last):
        put(log, last.name, b"\n".join(filter(None, (last.read_bytes().rstrip(b"\n"), content))))
    else:
        put(log, file_name(KINDS[kind], file_number(last) + 1 if last else 1, now), content)


def put(log: LogReader, name: str, content: bytes) -> None:
    """Write a whole file in the log's folder, with the owner and permissions of its records."""
    records = log.files(Event)[-1:] or log.files(Visit)[-1:]
    status = (records[0] if records else log.folder).stat()
    owner = (status.st_uid, status.st_gid) if os.geteuid() == 0 else None
    mode = status.st_mode & (0o666 if records else 0o640) | stat.S_IWUSR
    with staged(log.folder / name, content, mode=mode, owner=owner):
        pass
    files.sync_folder(log.folder)


def _open_lock(path: Path, *, may_create: bool) -> int:
    if may_create:
        with suppress(FileExistsError), path.open("xb") as file:
            os.fchmod(file.fileno(), 0o644)  # It is empty, and the service must open root's too.
    return os.open(path, os.O_RDONLY)
