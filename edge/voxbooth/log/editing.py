"""How staff's commands change a log, one at a time, whether or not a monitor is running."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from voxbooth.core.atomic import staged
from voxbooth.core.records import Event, Phonation
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.log import files
from voxbooth.log.layout import FORMAT, KINDS, file_name, format_time
from voxbooth.log.reader import LogError, LogReader
from voxbooth.system.wall_clock import clock_synced

MARKER = ".editing"
"""Locked during a change. Found unlocked, it says that a change was cut short."""


@contextmanager
def editing(log: LogReader) -> Iterator[bool]:
    """Hold the log for a change, and yield whether an earlier one was cut short.

    Use `erasing.changing`, which finishes that one. Raises LogError.
    """
    marker = log.folder / MARKER
    try:
        with ExitStack() as stack:
            was_cut_short = _lock(marker, stack)
            files.sync_folder(log.folder)
            yield was_cut_short
            marker.unlink()
    except OSError as error:
        cure = (
            "Run this with sudo."
            if isinstance(error, PermissionError)
            else "Free some space or make the folder writable, and run this again."
        )
        raise LogError(f"Cannot change the log {log.folder}: {error.strerror}. {cure}") from error


def add(log: LogReader, records: Sequence[Amendment] | Sequence[Examination]) -> None:
    """Stamp records of one type and put them on the disk, all or none. Call it while editing."""
    if not records:
        return
    kind, now_s = type(records[0]), time.time()
    stamp = {"format": FORMAT, "time": format_time(now_s), "run": os.urandom(8).hex()}
    synced = clock_synced()
    lines = b"".join(
        msgspec.json.encode(msgspec.structs.replace(record, **stamp, clock_synced=synced, seq=seq))
        + b"\n"
        for seq, record in enumerate(records, 1)
    )
    # Written whole and renamed, since half of an erasure's list would leave half a person.
    for path in log.files(kind)[-1:]:
        if files.rewrite(path, lambda old: b"\n".join(filter(None, (old.rstrip(b"\n"), lines)))):
            return
    path = log.folder / file_name(KINDS[kind], 1, datetime.now(UTC))
    with staged(path, lines, mode=0o640, owner=_owner(log) if os.geteuid() == 0 else None):
        pass
    files.sync_folder(log.folder)


def _lock(marker: Path, stack: ExitStack) -> bool:
    while True:
        try:
            descriptor = os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            is_new = False
        else:
            os.fchmod(descriptor, 0o644)  # The service must be able to finish what root began.
            os.close(descriptor)
            is_new = True
        with suppress(FileNotFoundError):  # Its holder has finished meanwhile.
            stack.enter_context(files.locked(marker, "rb"))
            return not is_new


def _owner(log: LogReader) -> tuple[int, int]:
    """Return whose the log's files are."""
    status = [log.folder, *log.files(Phonation), *log.files(Event)][-1].stat()
    return status.st_uid, status.st_gid
