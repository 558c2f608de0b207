"""Taking up what the last run left: its results, its open visit and its waiting code."""

from contextlib import suppress

from voxbooth.core.records import Event
from voxbooth.log.reader import LogError, LogReader
from voxbooth.log.visits import unfinished_visits
from voxbooth.monitor.booth import RunningBooth


def resume(booth: RunningBooth) -> None:
    """Call this before the run has logged anything. A log that cannot be read stops no booth."""
    if booth.log_dir is None:
        return
    log = LogReader(booth.log_dir)
    booth.recent.recall(log)
    with suppress(LogError):
        for visit in unfinished_visits(log):
            booth.records.put(visit)  # It keeps the stamp of its take.
        # A code is not kept, since nobody knows who stands in the booth after a restart.
        events = (event for event in log.newest(Event) if event.event in ("code", "start"))
        if (last := next(events, None)) and last.state == "set":
            booth.reception.note_dropped_code()
