"""The records of one or many log folders, merged without repeats."""

import sys
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from voxbooth.log.layout import Kind
from voxbooth.log.reader import LogError, LogReader


class Period(NamedTuple):
    """Whole days in this machine's time zone, both ends included. None is an open end."""

    first: date | None = None
    last: date | None = None

    def holds(self, day: date) -> bool:
        return (self.first or date.min) <= day <= (self.last or date.max)

    def widened(self) -> "Period":
        """Add a day at each end, which takes in the whole of a visit that spans midnight."""
        return Period(
            self.first and date.fromordinal(max(self.first.toordinal() - 1, 1)),
            self.last and date.fromordinal(min(self.last.toordinal() + 1, date.max.toordinal())),
        )


class Logged(msgspec.Struct, kw_only=True, gc=False):
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    """In this machine's time zone, once read."""
    booth: str
    run: str
    seq: int
    clock_synced: bool | None = None

    @property
    def day(self) -> date:
        return self.time.date()


class Result(Logged, kw_only=True, gc=False):
    """A logged phonation."""

    id: str
    verdict: str
    threshold: float
    model: str
    reason: str | None = None
    score: float | None = None
    severity: float | None = None
    duration_s: float | None = None
    f0_hz: float | None = None
    f0_sd_hz: float | None = None
    cpps_db: float | None = None
    hnr_db: float | None = None
    jitter_percent: float | None = None
    shimmer_percent: float | None = None
    level_dbfs: float | None = None
    snr_db: float | None = None
    participant: str | None = None
    microphone: str | None = None
    calibration: str | None = None
    trace: tuple[float, ...] = ()
    origin: int = 0
    """Which log it came from. Copies of one log share a number; namesake booths do not."""


class Event(Logged, kw_only=True, gc=False):
    event: str
    fault: str | None = None
    message: str = ""
    uptime_s: float | None = None
    noise_floor_dbfs: float | None = None


Entry = TypeVar("Entry", Result, Event)


class Logs:
    """Reads several log folders as one. A folder with no log is an error, not a quiet booth."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._readers = [LogReader(folder) for folder in folders]
        for reader in self._readers:
            if not (reader.files("phonation") or reader.files("event")):
                raise LogError(
                    f"{reader.folder} holds no voxbooth log. With --log-dir, name each folder "
                    "that has the phonations-*.jsonl and events-*.jsonl files directly in it."
                )

    @property
    def damaged(self) -> int:
        """How many lines were skipped so far."""
        return sum(reader.damaged for reader in self._readers)

    def results(self, period: Period, *, traces: bool = False) -> list[Result]:
        """Return a period's phonations, oldest first."""
        return sorted(self.scan(period, traces=traces), key=lambda each: (each.time, each.seq))

    def scan(self, period: Period, *, traces: bool = False) -> Iterator[Result]:
        """Yield a period's phonations, each once. Traces would triple the memory that they take."""
        origins: dict[str, int] = {}
        for origin, reader in enumerate(self._readers):
            for result in _entries(reader, "phonation", Result):
                if result.id in origins:
                    origin = origins[result.id]
                elif period.holds(result.day):
                    origins[result.id] = result.origin = origin
                    result.trace = result.trace if traces else ()
                    result.model = sys.intern(result.model)
                    yield result

    def events(self) -> list[Event]:
        """Return every event. An outage may have begun long before the period that it darkens."""
        events = (event for reader in self._readers for event in _entries(reader, "event", Event))
        return list({(event.booth, event.run, event.seq): event for event in events}.values())


def _entries(reader: LogReader, kind: Kind, entry_type: type[Entry]) -> Iterator[Entry]:
    for record in reader.records(kind):
        try:
            entry = msgspec.convert(record, entry_type)
            entry.time = entry.time.astimezone()
        except (ValueError, OverflowError):  # msgspec's ValidationError is a ValueError.
            reader.damaged += 1
            continue
        entry.booth, entry.run = sys.intern(entry.booth), sys.intern(entry.run)
        yield entry
