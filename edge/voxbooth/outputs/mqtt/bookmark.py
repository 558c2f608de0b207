"""Which logged results the broker has acknowledged, kept across restarts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from voxbooth.core.atomic import write_whole
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Phonation, Sentence, Stamped, Visit
from voxbooth.core.staff_records import Amendment
from voxbooth.log.follower import Marks, mark
from voxbooth.log.layout import KINDS
from voxbooth.log.reader import LogReader

FORMAT = 2
FILE_NAME = "mqtt-cursor.json"
PUBLISHED = (Phonation, Sentence, Visit, Amendment)
"""In the order in which a backlog is sent."""


class _Versioned(msgspec.Struct):
    format: int


class _Stored(_Versioned):
    sent: dict[str, Marks]
    """By type of record."""


class _Offset(msgspec.Struct):
    file: str
    offset: int


class _Format1(_Versioned):
    cursor: _Offset
    """Just after the last phonation that was sent."""


class Bookmark:
    """Losing it costs repeats, never a result. So a failing disk is no error here."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME
        self._sent: dict[str, Marks] = {}
        self._offset: _Offset | None = None
        with suppress(OSError, ValueError):  # msgspec's errors are ValueErrors.
            content = self._path.read_bytes()
            version = msgspec.json.decode(content, type=_Versioned).format
            if version > FORMAT:
                raise VoxboothError(
                    f"{self._path} has format {version}, newer than this voxbooth reads "
                    f"({FORMAT}). Upgrade voxbooth, or delete the file to send the whole log again."
                )
            if version == 1:
                self._offset = msgspec.json.decode(content, type=_Format1).cursor
            else:
                self._sent = msgspec.json.decode(content, type=_Stored).sent

    def marks(self, kind: type[Stamped]) -> Marks:
        """Return the marks of one type. `save` stores whatever has been added to them."""
        return self._sent.setdefault(KINDS[kind], {})

    def carry_over(self, log: LogReader) -> bool:
        """Turn the byte offset of format 1 into marks, and return whether there was one.

        It must be saved before any line is removed from the log. Raises LogError.
        """
        if self._offset is None:
            return False
        mark(_sent_before(self._offset, log), self.marks(Phonation))
        self._offset = None
        return True

    def before_erasing(self, log: LogReader) -> None:
        """Keep a place of format 1, which removed lines would shift, if it is in this log."""
        if self._offset and log.folder / self._offset.file in log.files(Phonation):
            self.carry_over(log)
            self.save()

    def save(self) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
            # Root may write it for the service. It holds nothing about a person.
            write_whole(self._path, msgspec.json.encode(_Stored(FORMAT, self._sent)), mode=0o644)


def _sent_before(place: _Offset, log: LogReader) -> Iterator[Phonation]:
    paths, last = log.files(Phonation), log.folder / place.file
    if last not in paths:
        return  # That release deleted files oldest first, so all that remain are unsent.
    for path in paths[: paths.index(last)]:
        yield from log.records_in(path, Phonation)
    # An offset that follows no line's end is from before an edit, and that file is sent again.
    with suppress(OSError):
        content = last.read_bytes()
        if place.offset == len(content) or content[place.offset - 1 : place.offset] == b"\n":
            yield from log.records_in(last, Phonation, first_bytes=place.offset)
