"""How old each file of results is. Only its records say: names and numbers follow a bad clock."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from voxbooth.core.atomic import write_whole
from voxbooth.store.appender import RESULT_KINDS
from voxbooth.store.layout import KINDS, format_time
from voxbooth.store.reader import LogError, LogReader

NOTES = ".undated.json"


class _Notes(msgspec.Struct):
    """What is stored about files with undated records. Losing it only makes them stay longer."""

    format: int = 1
    seen: dict[str, str] = {}
    """For each file that ends in an undated record, when a trusted clock first saw it so."""


class Dated(NamedTuple):
    path: Path
    kind: type[Any]
    time: str
    """Its last record is no later than this."""


class Ages:
    def __init__(self, log: LogReader) -> None:
        self._log = log
        self._seen: dict[str, str] = {}
        self.unreadable: LogError | None = None
        """Why the last survey left out a file, if it did."""

    def survey(self, now: datetime) -> list[Dated]:
        """Date every file. `now` must come from a trusted clock. Raises LogError."""
        dated, undated = [], []
        later: dict[str, list[tuple[int, str]]] = {}
        for path, kind, last in self._last_records():
            if last and last.clock_synced:
                dated.append(Dated(path, kind, last.time))
                later.setdefault(last.run, []).append((last.seq, last.time))
            else:
                undated.append((path, kind, (last.run, last.seq) if last else ("", 0)))
        stored, seen = self._stored(), {}
        for path, kind, (run, seq) in undated:
            # An undated record is older than what its run logged later, and than its first sight.
            key = f"{path.name} {run} {seq}"
            seen[key] = stored.get(key) or self._seen.get(key) or format_time(now.timestamp())
            bounds = [time for number, time in later.get(run, ()) if number > seq > 0]
            dated.append(Dated(path, kind, min([seen[key], *bounds])))
        self._seen = seen
        if seen != stored:
            with suppress(OSError):
                content = msgspec.json.encode(_Notes(seen=seen))
                write_whole(self._log.folder / NOTES, content, mode=0o640)
        return dated

    def _last_records(self) -> Iterator[tuple[Path, type[Any], Any]]:
        self.unreadable = None
        kinds: list[type[Any]] = [kind for kind, name in KINDS.items() if name in RESULT_KINDS]
        for kind in kinds:
            for path in self._log.files(kind):
                try:
                    yield path, kind, self._log.last_in(path, kind)
                except LogError as error:
                    self.unreadable = error

    def _stored(self) -> dict[str, str]:
        try:
            return msgspec.json.decode((self._log.folder / NOTES).read_bytes(), type=_Notes).seen
        except (OSError, ValueError):
            return {}
