"""Taking people's lines out of the log's files. index/clearing.py says when, and from which.

Lines are searched and not parsed, which is quicker and also finds those that a power cut tore.
Every function that changes a file is called while holding the log, and may raise OSError.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

from voxbooth.core.records import Window
from voxbooth.store import files
from voxbooth.store.amendments import Amendments, digest
from voxbooth.store.layout import KINDS, TAKE_TYPES, kind_of, version_of
from voxbooth.store.reader import LogReader, blocks

MARKER = ".editing"
"""While this file is in a log's folder, an erasure is unfinished."""

_IDS = re.compile(rb'"(?:id|visit)": ?"([\w-]+)"')
_VISIT = re.compile(rb'"visit": ?"([\w-]+)"')
_CODE = re.compile(rb'"participant": ?(?:"([^"]+)"|null)')
_PLACE = re.compile(rb'"run": ?"(\w+)", ?"seq": ?(\d+),')
_LINES = re.compile(rb"\0+|[^\0\n]*\n|[^\0\n]+")
# Takes go before their visit, or the monitor would take it for unfinished, and log it again.
_ORDER = ("window", *(KINDS[each] for each in TAKE_TYPES), "visit", "examination", "amendment")


def is_unfinished(log: LogReader) -> bool:
    return version_of(log.folder / MARKER) is not None


def remove_erased(paths: Iterable[Path], amendments: Amendments) -> int:
    """Take every erased visit's lines out of these files, and return how many there were."""
    codes = {erasure.code_sha256 for erasure in amendments.erased_codes}
    count = 0
    for path in sorted(paths, key=lambda path: _ORDER.index(kind_of(path.name) or "")):
        ids = set(filter(amendments.erases, ids_in_file(path)))
        if ids or kind_of(path.name) != "window":
            count += remove_lines(path, partial(_of_erased, ids, codes))
    return count


def remove_visits(paths: Iterable[Path], visit_ids: Collection[str]) -> None:
    for path in paths:
        remove_lines(path, partial(_naming, visit_ids))


def remove_lines(path: Path, choose: Callable[[list[bytes]], set[bytes]]) -> int:
    """Take the chosen lines out of a file. Every other byte stays."""
    chosen: set[bytes] = set()

    def change(content: bytes) -> bytes:
        lines = _LINES.findall(content)
        chosen.update(choose(lines))
        return b"".join(line for line in lines if line not in chosen)

    files.rewrite(path, change)
    return len(chosen)


def without_erased(lines: list[bytes], amendments: Amendments) -> list[bytes]:
    if not amendments.erased:
        return lines
    return [line for line in lines if not any(map(amendments.erases, _ids_in(line)))]


def torn_under(code: str, log: LogReader, paths: Iterable[Path]) -> Iterator[str | None]:
    """For each torn line that has this code, yield the id of its visit, if that can be found."""
    lines = (line for path in paths for block in blocks(path) for line in _LINES.findall(block))
    for line in lines:
        if _is_torn(line) and _code_in(line) == code:
            visit, place = _VISIT.search(line), _PLACE.search(line)
            if visit or not place:
                yield visit[1].decode() if visit else None
            else:
                yield _visit_before(log, place[1].decode(), int(place[2]))


def ids_in_file(path: Path) -> set[str]:
    return {each for block in blocks(path) for each in _ids_in(block)}


def _visit_before(log: LogReader, run: str, seq: int) -> str | None:
    """Return the visit of the last window before a take, which is that take's if it had any."""
    before = (each for each in log.newest(Window) if each.run == run and each.seq < seq)
    return next((window.visit for window in before), None)


def _of_erased(ids: Collection[str], codes: Collection[object], lines: list[bytes]) -> set[bytes]:
    """Choose the lines of these visits, and the torn ones that may be theirs."""
    chosen = _naming(ids, lines)
    torn = {line: _code_in(line) for line in lines if _is_torn(line)}
    chosen |= {line for line, code in torn.items() if code and digest(code) in codes}
    # A line that was torn before it names anybody could be this person's, and is of no use.
    nameless = {line for line in torn if not (_CODE.search(line) or _VISIT.search(line))}
    return chosen and chosen | nameless


def _naming(ids: Collection[str], lines: list[bytes]) -> set[bytes]:
    return {line for line in lines if not _ids_in(line).isdisjoint(ids)}


def _is_torn(line: bytes) -> bool:
    return line.startswith(b"{") and not line.rstrip().endswith(b"}")


def _code_in(line: bytes) -> str | None:
    found = _CODE.search(line)
    return found[1].decode(errors="replace") if found and found[1] else None


def _ids_in(content: bytes) -> set[str]:
    return set(map(bytes.decode, set(_IDS.findall(content))))
