"""What each booth last said of itself over MQTT. A hub keeps it in its log's folder.

It comes twice a minute and only the last one matters, so it is not logged. Losing it costs nothing.
"""

from datetime import datetime
from pathlib import Path

import msgspec

from voxbooth.store.editing import put
from voxbooth.store.reader import LogReader

FORMAT = 1
FILE_NAME = ".contacts.json"


class Contact(msgspec.Struct, frozen=True, kw_only=True):
    time: str = ""
    is_running: bool = True
    version: str | None = None
    model: str | None = None
    calibration: str | None = None
    microphone: str | None = None
    free_bytes: int | None = None
    faults: dict[str, str] = {}

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.time).astimezone()


class _Stored(msgspec.Struct):
    format: int
    booths: dict[str, Contact]


def read_contacts(folder: Path) -> dict[str, Contact]:
    try:
        return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=_Stored).booths
    except (OSError, ValueError):
        return {}


def store_contacts(log: LogReader, contacts: dict[str, Contact]) -> None:
    """Replace the file of the booths' contacts. Call it while holding the log. Raises OSError."""
    put(log, FILE_NAME, msgspec.json.encode(_Stored(FORMAT, contacts)))
