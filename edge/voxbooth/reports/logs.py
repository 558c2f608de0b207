"""The records of one or many log folders, merged without repeats."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from voxbooth.core.records import Event, Phonation, Sentence, Stamped, Visit
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.log.amendments import Amendments
from voxbooth.log.reader import LogError, Logged, LogReader
from voxbooth.log.visits import logged_visits

_SEQS_IN_A_MASK = 4096


class Period(NamedTuple):
    """Whole days in this machine's time zone, both ends included. None is an open end."""

    first: date | None = None
    last: date | None = None

    def holds(self, day: date) -> bool:
        return (self.first or date.min) <= day <= (self.last or date.max)

    def widened(self) -> "Period":
        """Add a day at each end, which takes in a participant whose visits span midnight."""
        return Period(
            self.first and date.fromordinal(max(self.first.toordinal() - 1, 1)),
            self.last and date.fromordinal(min(self.last.toordinal() + 1, date.max.toordinal())),
        )


class Logs:
    """Reads several log folders as one, as a stream. A folder with no log is an error.

    Records come oldest first: each folder's in the order that they were logged in, whatever its
    clock did, and those of different folders by their times. They are as staff have corrected
    them, in any of the folders.
    """

    def __init__(self, folders: Sequence[Path], *, show_erased: bool = False) -> None:
        self._readers = [LogReader(folder) for folder in folders]
        for reader in self._readers:
            if not any(reader.files(kind) for kind in (Visit, Phonation, Event)):
                raise LogError(
                    f"{reader.folder} holds no voxbooth log. With --log-dir, name each folder "
                    "that has the phonations-*.jsonl and events-*.jsonl files directly in it."
                )
        self._names = _namesakes(self._readers) if len(self._readers) > 1 else {}
        amendments = self._as_logged(lambda log: log.records(Amendment), Period())
        self.amendments = Amendments(a for a in amendments if a.visit or not show_erased)

    @property
    def readers(self) -> Sequence[LogReader]:
        return self._readers

    @property
    def damaged(self) -> int:
        """How many lines were skipped so far."""
        return sum(reader.damaged for reader in self._readers)

    def visits(self, period: Period, *, old_retries: bool = False) -> Iterator[Visit]:
        return self._merged(lambda log: logged_visits(log, old_retries=old_retries), period)

    def visits_and_void_ones(self, period: Period) -> Iterator[Visit]:
        """Yield whatever staff can find by its number and correct."""
        visits = self._as_logged(lambda log: logged_visits(log, old_retries=True), period)
        return self.amendments.applied(visits, keep_void=True)

    def findings(self) -> dict[str, Examination]:
        """Return the latest finding for each visit that has one."""
        examinations = self._merged(lambda log: log.records(Examination), Period())
        return {each.visit: each for each in examinations}

    def takes(self, period: Period) -> Iterator[Phonation]:
        return self._merged(lambda log: log.records(Phonation), period)

    def sentences(self, period: Period) -> Iterator[Sentence]:
        return self._merged(lambda log: log.records(Sentence), period)

    def events(self) -> Iterator[Event]:
        """Yield every event. An outage may have begun long before the period that it darkens."""
        return self._merged(lambda log: log.records(Event), Period())

    def _merged(
        self, read: Callable[[LogReader], Iterable[Logged]], period: Period
    ) -> Iterator[Logged]:
        return self.amendments.applied(self._as_logged(read, period))

    def _as_logged(
        self, read: Callable[[LogReader], Iterable[Logged]], period: Period
    ) -> Iterator[Logged]:
        # A bit for each record that was seen, which a set of ids would take 100 bytes for.
        seen: dict[tuple[str, int], int] = defaultdict(int)
        for record in heapq.merge(*map(read, self._readers), key=attrgetter("time")):
            if any(period) and not period.holds(record.moment.date()):
                continue
            mask, bit = divmod(record.seq, _SEQS_IN_A_MASK)
            if seen[record.run, mask] >> bit & 1:
                continue
            seen[record.run, mask] |= 1 << bit
            name = self._names.get(record.run)
            yield replace(record, booth=name) if name else record


class _Booth(NamedTuple):
    name: str
    folder: Path
    runs: set[str]


def _namesakes(readers: Sequence[LogReader]) -> dict[str, str]:
    """Return, by run, a name of its own for each booth that shares its name with another.

    Copies of one booth's log have a run in common. Two booths never do.
    """
    booths: list[_Booth] = []
    for reader in readers:
        runs_by_name = defaultdict(set)
        records: Iterable[Stamped] = chain(reader.records(Event), reader.records(Phonation))
        for record in records:
            runs_by_name[record.booth].add(record.run)
        for name, runs in runs_by_name.items():
            copies = [booth for booth in booths if not booth.runs.isdisjoint(runs)]
            booths = [booth for booth in booths if booth not in copies]
            folder = copies[0].folder if copies else reader.folder
            booths.append(_Booth(name, folder, runs.union(*(copy.runs for copy in copies))))
    names = Counter(booth.name for booth in booths)
    endings = Counter((booth.name, booth.folder.name) for booth in booths)
    labels: dict[str, str] = {}
    for name, folder, runs in booths:
        if names[name] > 1:
            place = folder.name if folder.name and endings[name, folder.name] == 1 else folder
            labels |= dict.fromkeys(runs, f"{name} ({place})")
    return labels
