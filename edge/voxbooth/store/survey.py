"""Finding the files of a log that have changed since the index last read them.

Each file has a *stamp*, which changes whenever the file does. Ten years are 15,000 files, and
comparing all their stamps would take as long as the answer. But a monitor appends only to the last
file of a kind, and every other writer changes the folder too. So while the folder's own stamp
stands, only the last year's files are compared. Any surprise among those brings the full survey.
"""

import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from voxbooth.store.layout import TYPES, kind_of
from voxbooth.store.reader import unreadable

WATCHED_OF_A_KIND = 366
# File times are coarse, so a folder that has only just changed may change again unseen.
SETTLING_S = 2.0
_KINDS = [kind for kind in TYPES if kind != "window"]


class Survey(NamedTuple):
    changed: dict[str, int]
    """The stamp of each file that is new or has changed."""
    gone: set[str]
    folder_stamp: int | None
    """Note it once these changes are in the index. None if there is nothing new to note."""


def survey(folder: Path, place: int, sql: sqlite3.Connection) -> Survey:
    """Find the files of a log that are new, changed or gone since the index read them.

    `place` is the folder's number in the index. Raises LogError.
    """
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            return _survey(descriptor, place, sql)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(folder, error) from error


def _survey(folder: int, place: int, sql: sqlite3.Connection) -> Survey:
    status = os.fstat(folder)
    finding = "SELECT 1 FROM folders WHERE place = ? AND stamp = ?"
    stands = sql.execute(finding, (place, _stamp(status))).fetchone()
    if stands:
        finding = (
            "SELECT name, stamp FROM files WHERE folder = ?1 AND name > ?2 || 's-' "
            "AND name < ?2 || 's.' ORDER BY name DESC LIMIT ?3"
        )
        newest = [sql.execute(finding, (place, at, WATCHED_OF_A_KIND)).fetchall() for at in _KINDS]
        noted = {name: stamp for files in newest for name, stamp in files}
        found = _compare(folder, list(noted), noted)
        if not found.gone and found.changed.keys() <= {files[0][0] for files in newest if files}:
            return found
    noted = dict(sql.execute("SELECT name, stamp FROM files WHERE folder = ?", (place,)))
    names = os.listdir(folder)
    found = _compare(folder, (at for at in names if at in noted or kind_of(at) in _KINDS), noted)
    is_settled = abs(time.time() - status.st_ctime) > SETTLING_S
    return found._replace(folder_stamp=_stamp(status) if is_settled and not stands else None)


def _compare(folder: int, names: Iterable[str], noted: dict[str, int]) -> Survey:
    changed, gone = {}, set(noted)
    for name in names:
        try:
            stamp = _stamp(os.stat(name, dir_fd=folder))
        except FileNotFoundError:
            continue  # Rotated away since it was listed.
        gone.discard(name)
        if noted.get(name) != stamp:
            changed[name] = stamp
    return Survey(changed, gone, None)


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
