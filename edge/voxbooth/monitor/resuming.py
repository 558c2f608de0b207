"""Taking up what the last run left: its results, its open visit and its participant code."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice, takewhile
from operator import attrgetter
from typing import get_args

from voxbooth.core.records import Event, TakeRecord, Visit
from voxbooth.log.reader import LogError, LogReader
from voxbooth.monitor.booth import RunningBooth
from voxbooth.visit.conclusion import conclude

# As many as a monitor holds while its disk fails.
_MOST_UNFINISHED = 10_000


def resume(booth: RunningBooth) -> None:
    """Call this before the run has logged anything. A log that cannot be read stops no booth."""
    if booth.log_dir is None:
        return
    log = LogReader(booth.log_dir)
    booth.recent.recall(log)
    with suppress(LogError):
        unfinished = unfinished_visits(log)
        for visit in unfinished:
            booth.records.put(visit)  # It keeps the stamp of its take.
        if _lost_a_code(log, unfinished[-1] if unfinished else next(log.newest(Visit), None)):
            with booth.reception.desk() as desk:
                desk.codes.note("dropped")


def unfinished_visits(log: LogReader) -> list[Visit]:
    """Return the visits whose takes the last run logged, but whose result it did not live to log.

    Only the monitor that holds the folder may ask: to anybody else, a visit may be under way.
    """
    newest = [next(log.newest(kind), None) for kind in (get_args(TakeRecord)[0], Event)]
    # In format 1, a take was a whole visit.
    runs = {record.run for record in newest if record and record.format > 1}
    finished = {visit.id for visit in islice(log.newest(Visit), _MOST_UNFINISHED)}
    takes: dict[str, list[TakeRecord]] = defaultdict(list)
    for kind in get_args(TakeRecord):
        for take in takewhile(
            lambda take: take.run in runs and take.visit not in finished, log.newest(kind)
        ):
            if take.visit:
                takes[take.visit].append(take)
    by_visit = [sorted(each, key=attrgetter("seq")) for each in takes.values()]
    by_visit.sort(key=lambda each: each[0].seq)
    return [conclude(each, ending="interrupted") for each in by_visit]


def _lost_a_code(log: LogReader, latest: Visit | None) -> bool:
    """A code is not kept, since nobody knows who stands in the booth after a restart."""
    events = (event for event in log.newest(Event) if event.event in ("code", "start"))
    if (event := next(events, None)) is None:
        return False
    was_cut = latest and latest.run == event.run and latest.ending == "interrupted"
    return event.state == "set" or bool(latest and was_cut and latest.participant)
