"""Reading a log folder, while it is being written or after a power cut."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import RETRY, Event, Phonation, Record, Visit, Window
from voxbooth.log.layout import FORMAT, KINDS, log_files

# A record is under 2 kB. The limit keeps a damaged file with no line ends out of memory.
MAX_LINE_BYTES = 2**20
Logged = TypeVar("Logged", Phonation, Visit, Event, Window)


class LogError(VoxboothError):
    pass


class _Versioned(msgspec.Struct):
    format: int = 0


class Cursor(msgspec.Struct, frozen=True):
    """The place just after a record. The default is the start of the log."""

    file: str = ""
    offset: int = 0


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

    def records_in(self, path: Path, kind: type[Logged]) -> Iterator[Logged]:
        for record, _ in self._read(path, kind, 0, following=False):
            yield record

    def follow(self, kind: type[Logged], after: Cursor) -> Iterator[tuple[Logged, Cursor]]:
        """Yield the records written so far after a cursor, each with the cursor that follows it.

        Files are deleted oldest first, so if the cursor's file is gone, all that remain are new.
        """
        paths = self.files(kind)
        names = [path.name for path in paths]
        first = names.index(after.file) if after.file in names else 0
        for path in paths[first:]:
            start = after.offset if path.name == after.file else 0
            for record, offset in self._read(path, kind, start, following=path == paths[-1]):
                yield record, Cursor(path.name, offset)

    def end(self, kind: type[Logged]) -> Cursor:
        """Return the cursor after the last record."""
        cursor = Cursor()
        for path in self.files(kind)[-1:]:
            ends = (offset for _, offset in self._read(path, kind, 0, following=True))
            cursor = Cursor(path.name, max(ends, default=0))
        return cursor

    def files(self, kind: type[Record]) -> list[Path]:
        try:
            return log_files(self.folder, KINDS[kind])
        except OSError as error:
            raise _unreadable(self.folder, error) from error

    def _read(
        self, path: Path, kind: type[Logged], offset: int, *, following: bool
    ) -> Iterator[tuple[Logged, int]]:
        decoder, damaged = msgspec.json.Decoder(kind), 0
        try:
            with path.open("rb") as file:
                file.seek(offset)
                while line := file.readline(MAX_LINE_BYTES):
                    if following and len(line) < MAX_LINE_BYTES and not line.endswith(b"\n"):
                        return  # The writer may be in the middle of it.
                    offset += len(line)
                    # A power cut can leave NUL bytes in front of a whole record.
                    if record := _parse(line.rpartition(b"\0")[2], decoder, path):
                        yield record, offset
                    elif not line.isspace():
                        damaged += 1
                        self._damaged[path] = max(damaged, self._damaged.get(path, 0))
        except FileNotFoundError:
            return  # Rotated away since it was listed.
        except OSError as error:
            raise _unreadable(path, error) from error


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


def _unreadable(path: Path, error: OSError) -> LogError:
    cure = (
        "Run this with sudo, or as a member of the service's group."
        if isinstance(error, PermissionError)
        else "Name the folder that `voxbooth monitor` logs to with --log-dir."
    )
    return LogError(f"Cannot read the log {path}: {error.strerror}. {cure}")
