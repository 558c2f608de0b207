"""Adding staff's corrections to the logs that an open index holds."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from msgspec.structs import replace

from voxbooth.core.staff_records import Amendment, Correction
from voxbooth.store.clearing import begin_erasing, clear_erased
from voxbooth.store.database import Database
from voxbooth.store.editing import add, explained, stamped
from voxbooth.store.erasing import ids_in_file
from voxbooth.store.layout import RESULT_TYPES
from voxbooth.store.queries import Index
from voxbooth.store.reader import LogReader


@contextmanager
def changing(index: Index, log: LogReader) -> Iterator[None]:
    """Wrap a change to one of the index's logs. Raises LogError."""
    with explained(log.folder):
        if refusal := index.refusals[log]:
            raise refusal
        yield


def correct(index: Index, corrections: Mapping[str, Correction]) -> None:
    """Log corrections of one type, by the ids of their visits, in every log that has the visit.

    One write puts them in a log, so they happen whole or not at all. The index sees them when it
    next catches up. Raises LogError.
    """
    records = [replace(each, revision=index.revision(at) + 1) for at, each in corrections.items()]
    lines = dict(zip(corrections, stamped(records), strict=True))
    for log, visit_ids in _holders(index, list(corrections)):
        with changing(index, log):
            add(log, type(records[0]), [lines[visit_id] for visit_id in visit_ids])


def erase(index: Index, erasures: Sequence[Amendment]) -> int:
    """Log erasures in every log, carry them out, and return how many lines went."""
    lines, count = stamped(erasures), 0
    _require_writable(index, index.logs)
    for log in index.logs:
        with changing(index, log):
            begin_erasing(log)
            add(log, Amendment, lines)
    if len(index.logs) == 1:
        index.database.catch_up()
        return clear_erased(index.database)
    for log in index.logs:  # Each may have an index of its own.
        with closing(Database([log], lambda *_: None, is_kept=True)) as database:
            database.catch_up()
            count += clear_erased(database)
    return count


def finish_erasing(index: Index) -> None:
    """Remove what is left of erased people from the index's logs. Raises LogError.

    Opening a log does this too, but says nothing of a failure.
    """
    _require_writable(index, index.logs)
    clear_erased(index.database)


def _holders(index: Index, visit_ids: list[str]) -> list[tuple[LogReader, list[str]]]:
    if len(index.logs) == 1:
        return [(index.logs[0], visit_ids)] if visit_ids else []
    holders = []
    for log in index.logs:
        paths = (path for kind in RESULT_TYPES for path in log.files(kind))
        there = {each for path in paths for each in ids_in_file(path).intersection(visit_ids)}
        holders += [(log, [each for each in visit_ids if each in there])] if there else []
    _require_writable(index, [log for log, _ in holders])
    return holders


def _require_writable(index: Index, logs: Sequence[LogReader]) -> None:
    for log in logs:
        with changing(index, log):
            pass
