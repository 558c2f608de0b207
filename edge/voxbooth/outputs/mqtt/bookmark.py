"""How far into the log the broker has acknowledged, kept across restarts."""

import contextlib
from pathlib import Path

import msgspec

from voxbooth.core.atomic import write_whole
from voxbooth.core.errors import VoxboothError
from voxbooth.log.reader import Cursor

FORMAT = 1
FILE_NAME = "mqtt-cursor.json"


class _Versioned(msgspec.Struct):
    format: int


class _Stored(_Versioned):
    cursor: Cursor
    """In the phonations."""
    visits: Cursor = Cursor()


class Bookmark:
    """Losing it costs repeats, never a result. So a failing disk is no error here."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME
        self.phonations = self.visits = Cursor()
        with contextlib.suppress(OSError, ValueError):  # msgspec's errors are ValueErrors.
            content = self._path.read_bytes()
            version = msgspec.json.decode(content, type=_Versioned).format
            if version > FORMAT:
                raise VoxboothError(
                    f"{self._path} has format {version}, newer than this voxbooth reads "
                    f"({FORMAT}). Upgrade voxbooth, or delete the file to send the whole log again."
                )
            stored = msgspec.json.decode(content, type=_Stored)
            self.phonations, self.visits = stored.cursor, stored.visits

    def save(self) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
            content = msgspec.json.encode(_Stored(FORMAT, self.phonations, self.visits))
            write_whole(self._path, content, sync=False)
