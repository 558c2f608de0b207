"""Reading a log folder, while it is being written or after a power cut."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Record
from voxbooth.log.layout import FORMAT, Kind, log_files

# A record is under 2 kB. The limit keeps a damaged file with no line ends out of memory.
MAX_LINE_BYTES = 2**20
_decode = msgspec.json.Decoder(dict).decode


class LogError(VoxboothError):
    pass


class Cursor(msgspec.Struct, frozen=True):
    """The place just after a record. The default is the start of the log."""

    file: str = ""
    offset: int = 0


class LogReader:
    """Yields whole records, oldest first. `damaged` counts the lines that it skipped."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged = 0

    def records(self, kind: Kind) -> Iterator[Record]:
        """Yield every record of one kind."""
        for path in self.files(kind):
            yield from self.records_in(path)

    def records_in(self, path: Path) -> Iterator[Record]:
        for record, _ in self._read(path, 0, following=False):
            yield record

    def follow(self, kind: Kind, after: Cursor) -> Iterator[tuple[Record, Cursor]]:
        """Yield the records written so far after a cursor, each with the cursor that follows it.

        Files are deleted oldest first, so if the cursor's file is gone, all that remain are new.
        """
        paths = self.files(kind)
        names = [path.name for path in paths]
        first = names.index(after.file) if after.file in names else 0
        for path in paths[first:]:
            start = after.offset if path.name == after.file else 0
            for record, offset in self._read(path, start, following=path == paths[-1]):
                yield record, Cursor(path.name, offset)

    def end(self, kind: Kind) -> Cursor:
        """Return the cursor after the last record."""
        cursor = Cursor()
        for path in self.files(kind)[-1:]:
            ends = (offset for _, offset in self._read(path, 0, following=True))
            cursor = Cursor(path.name, max(ends, default=0))
        return cursor

    def files(self, kind: Kind) -> list[Path]:
        try:
            return log_files(self.folder, kind)
        except OSError as error:
            raise _unreadable(self.folder, error) from error

    def _read(self, path: Path, offset: int, *, following: bool) -> Iterator[tuple[Record, int]]:
        try:
            with path.open("rb") as file:
                file.seek(offset)
                while line := file.readline(MAX_LINE_BYTES):
                    if following and len(line) < MAX_LINE_BYTES and not line.endswith(b"\n"):
                        return  # The writer may be in the middle of it.
                    offset += len(line)
                    if record := self._parse(line, path):
                        yield record, offset
        except FileNotFoundError:
            return  # Rotated away since it was listed.
        except OSError as error:
            raise _unreadable(path, error) from error

    def _parse(self, line: bytes, path: Path) -> Record | None:
        try:
            # A power cut can leave NUL bytes in front of a whole record.
            record: Record = _decode(line.rpartition(b"\0")[2])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            self.damaged += not line.isspace()
            return None
        version = record.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise LogError(
                f"{path} has log format {version}, newer than this voxbooth reads ({FORMAT}). "
                "Upgrade voxbooth."
            )
        if version != FORMAT or "type" not in record or not isinstance(record.get("time"), str):
            self.damaged += 1
            return None
        return record


def _unreadable(path: Path, error: OSError) -> LogError:
    cure = (
        "Run this with sudo, or as a member of the service's group."
        if isinstance(error, PermissionError)
        else "Name the folder that `voxbooth monitor` logs to with --log-dir."
    )
    return LogError(f"Cannot read the log {path}: {error.strerror}. {cure}")
