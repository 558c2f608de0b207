"""Reading a log folder, while it is being written or after a power cut."""

import io
import math
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import RETRY, Event, Phonation, Sentence, Stamped, Visit, Window
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.log.layout import FORMAT, KINDS, log_files

# A record is under 2 kB. The limit keeps a damaged file with no line ends out of memory.
MAX_LINE_BYTES = 2**20
_TAIL_BYTES = 4096
Logged = TypeVar("Logged", Phonation, Sentence, Visit, Event, Window, Amendment, Examination)


class LogError(VoxboothError):
    pass


class _Versioned(msgspec.Struct):
    format: int = 0


class LogReader:
    """Yields whole records of one type, of any format so far. Visits come from log/visits.py."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._damaged: dict[Path, int] = {}

    @property
    def damaged(self) -> int:
        """How many lines were skipped. A file that is read twice counts once."""
        return sum(self._damaged.values())

    def records(self, kind: type[Logged]) -> Iterator[Logged]:
        """Yield every record of one type, oldest first."""
        for path in self.files(kind):
            yield from self.records_in(path, kind)

    def newest(self, kind: type[Logged]) -> Iterator[Logged]:
        """Yield every record of one type, newest first. It holds one file at a time."""
        for path in reversed(self.files(kind)):
            yield from reversed(list(self.records_in(path, kind)))

    def last_in(self, path: Path, kind: type[Logged]) -> Logged | None:
        """Return a file's last record. Unless that is damaged, only the file's end is read."""
        with _opened(path) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            line = file.read().rstrip().rpartition(b"\n")[2]
        record = _parse(line, msgspec.json.Decoder(kind), path)
        return record or next(iter(deque(self.records_in(path, kind), maxlen=1)), None)

    def files(self, kind: type[Stamped]) -> list[Path]:
        try:
            return log_files(self.folder, KINDS[kind])
        except OSError as error:
            raise unreadable(self.folder, error) from error

    def records_in(
        self, path: Path, kind: type[Logged], *, first_bytes: float = math.inf
    ) -> Iterator[Logged]:
        decoder, damaged = msgspec.json.Decoder(kind), 0
        with _opened(path) as file:
            while (line := file.readline(MAX_LINE_BYTES)) and (
                first_bytes := first_bytes - len(line)
            ) >= 0:
                # A power cut can leave NUL bytes in front of a whole record.
                if record := _parse(line.rpartition(b"\0")[2], decoder, path):
                    yield record
                elif not line.isspace():
                    damaged += 1
                    self._damaged[path] = max(damaged, self._damaged.get(path, 0))


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        try:
            file: BinaryIO = path.open("rb")
        except FileNotFoundError:
            file = io.BytesIO()  # Rotated away since it was listed.
        with file:
            yield file
    except OSError as error:
        raise unreadable(path, error) from error


def _parse(line: bytes, decoder: msgspec.json.Decoder[Logged], path: Path) -> Logged | None:
    try:
        record = decoder.decode(line)
        is_whole = 0 < record.format <= FORMAT and record.moment
    except (ValueError, OverflowError, RecursionError):  # msgspec's errors are ValueErrors.
        is_whole = False
    if not is_whole:
        _refuse_newer(line, path)
        return None
    if record.format == 1 and isinstance(record, Phonation) and record.verdict != RETRY:
        return msgspec.structs.replace(record, visit=record.id)
    return record


def _refuse_newer(line: bytes, path: Path) -> None:
    try:
        version = msgspec.json.decode(line, type=_Versioned).format
    except (ValueError, RecursionError):
        return
    if version > FORMAT:
        raise LogError(
            f"{path} has log format {version}, newer than this voxbooth reads ({FORMAT}). "
            "Upgrade voxbooth."
        )


def unreadable(path: Path, error: OSError) -> LogError:
    cure = (
        "Run this with sudo, or as a member of the service's group."
        if isinstance(error, PermissionError)
        else "Name the folder that `voxbooth monitor` logs to with --log-dir."
    )
    return LogError(f"Cannot read the log {path}: {error.strerror}. {cure}")
