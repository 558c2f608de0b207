"""Removing people from the log's files.

An erasure is first logged as amendments, so that from one moment on no reader shows that person.
Their lines then go, file by file. That needs nothing but the amendments, so whoever finds the work
cut short can finish it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec

from voxbooth.core.atomic import DRAFTS
from voxbooth.core.clock import HOP_S, WINDOW_S
from voxbooth.core.records import Event, Phonation, Stamped, Visit, Window
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.log import files
from voxbooth.log.amendments import Amendments, digest
from voxbooth.log.editing import MARKER, add, editing
from voxbooth.log.layout import KINDS, version_of
from voxbooth.log.reader import LogReader, unreadable

# Lines are searched and not parsed, which is quicker and also finds those that a power cut tore.
_IDS = re.compile(rb'"(?:id|visit)": ?"([\w-]+)"')
_CODE = re.compile(rb'"participant": ?"[^"]+"')
# Windows go before the old takes that identify them. Takes go before their visit, or the monitor
# would take it for unfinished, and log it again.
_LAST: tuple[type[Stamped], ...] = (Phonation, Visit, Examination, Amendment)
_EVENTS_DURING_A_TAKE = 50


@contextmanager
def changing(log: LogReader) -> Iterator[None]:
    """Hold the log for a change, after finishing any that was cut short. Raises LogError."""
    with editing(log) as was_cut_short:
        if was_cut_short:
            _sweep(log)
        yield


def finish_erasing(log: LogReader) -> bool:
    """Finish a change that was cut short, or wait for one. Return whether there was one."""
    if is_due := version_of(log.folder / MARKER) is not None:
        with changing(log):
            pass
    return is_due


def erase(log: LogReader, visits: Iterable[Visit]) -> int:
    """Remove every record of these visits, and return how many there were. Raises LogError."""
    with changing(log):
        known = Amendments.of(log)
        erasures = [
            Amendment(booth=visit.booth, action="erase", visit_sha256=digest(visit.id))
            for visit in visits
            if not known.erases(visit.id)
        ]
        add(log, erasures)
        return _sweep(log)


def without_erased(lines: list[bytes], amendments: Amendments) -> list[bytes]:
    if not amendments.erased:
        return lines
    return [line for line in lines if not any(map(amendments.erases, _ids_in(line)))]


def remove_findings(log: LogReader, visit_ids: Collection[str]) -> None:
    """Call it while changing the log."""
    for path in log.files(Examination):
        _remove(path, partial(_naming, visit_ids))


def remove_orphans(log: LogReader) -> None:
    """Remove the findings and corrections of visits that the retention has deleted."""
    paths = [*log.files(Examination), *log.files(Amendment)]
    named = {each for path in paths for each in _ids_in(_content(path))}
    if orphans := named - held_in(log, named):
        with changing(log):
            for path in paths:
                _remove(path, partial(_naming, orphans))


def held_in(log: LogReader, visit_ids: set[str]) -> set[str]:
    """Return those of these visits of which the log has a result or a take. Raises LogError."""
    lacking = set(visit_ids)
    for path in reversed([*log.files(Phonation), *log.files(Visit)]):
        if lacking:
            lacking -= _ids_in(_content(path))
    return visit_ids - lacking


def _sweep(log: LogReader) -> int:
    for draft in log.folder.glob(DRAFTS):
        draft.unlink(missing_ok=True)  # A copy of other people's results, which nothing else finds.
    amendments = Amendments.of(log)
    if not amendments.erased:
        return 0
    found: dict[Path, set[str]] = {}
    for kind in (*(kind for kind in KINDS if kind not in (Event, *_LAST)), *_LAST):
        for path in log.files(kind):
            if ids := set(filter(amendments.erases, _ids_in(_content(path)))):
                found[path] = ids
    old_takes = [
        take
        for path in found.keys() & set(log.files(Phonation))
        for take in log.records_in(path, Phonation)
        if take.format == 1 and take.id in found[path]
    ]
    windows = log.files(Window) if old_takes else []
    count = sum(_remove(path, partial(_old_windows, old_takes)) for path in windows)
    return count + sum(_remove(path, partial(_naming, ids)) for path, ids in found.items())


def _remove(path: Path, choose: Callable[[list[bytes]], set[bytes]]) -> int:
    """Take the chosen lines out of a file. Every other byte stays."""
    chosen: set[bytes] = set()

    def change(content: bytes) -> bytes:
        lines = re.findall(rb"\0+|[^\0\n]*\n|[^\0\n]+", content)
        chosen.update(choose(lines))
        return b"".join(line for line in lines if line not in chosen)

    files.rewrite(path, change)
    return len(chosen)


def _naming(ids: Collection[str], lines: list[bytes]) -> set[bytes]:
    """Choose the lines that name these ids, and torn ones that have only their code left."""
    chosen = {line for line in lines if not _ids_in(line).isdisjoint(ids)}
    codes = {code for line in chosen for code in _CODE.findall(line)}
    torn = (line for line in lines if not line.rstrip().endswith(b"}"))
    return chosen | {line for line in torn if any(code in line for code in codes)}


def _old_windows(takes: Sequence[Phonation], lines: list[bytes]) -> set[bytes]:
    """Choose these takes' windows. In format 1 only their place in the run says whose they are."""
    chosen, decoder = set(), msgspec.json.Decoder(Window)
    for line in lines:
        with suppress(ValueError, RecursionError):
            window = decoder.decode(line)
            if any(_is_during(take, window) for take in takes if take.run == window.run):
                chosen.add(line)
    return chosen


def _is_during(take: Phonation, window: Window) -> bool:
    # The stream's own time may begin again with a microphone, so `seq` must fit too.
    most_records = (take.end_s - take.start_s) / HOP_S + _EVENTS_DURING_A_TAKE
    return (
        0 < take.seq - window.seq <= most_records
        and take.start_s - WINDOW_S / 2 <= window.t_s <= take.end_s + WINDOW_S / 2
    )


def _ids_in(content: bytes) -> set[str]:
    return set(map(bytes.decode, set(_IDS.findall(content))))


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""  # Rotated away since it was listed.
    except OSError as error:
        raise unreadable(path, error) from error
