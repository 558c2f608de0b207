"""Clearing a log's folder of erased people, and of what the retention has left behind.

An erasure is first logged as amendments, so that from one moment on no answer holds that person.
Their lines then go, file by file, and last their rows in the index. That needs nothing but the
amendments, so whoever next opens the log finishes work that was cut short. An older copy that
brings their lines back loses them in the same way.

The monitor runs this module as a process of its own: `python -m voxbooth.store.clearing FOLDER`.
"""

import os
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from voxbooth.core.atomic import DRAFTS
from voxbooth.core.records import Window
from voxbooth.store import erasing, files, old_formats
from voxbooth.store.amendments import Amendments
from voxbooth.store.database import Database
from voxbooth.store.editing import explained, holding
from voxbooth.store.kept import delete_erased
from voxbooth.store.layout import kind_of
from voxbooth.store.reader import LogError, LogReader
from voxbooth.store.roster import strike_erased

_ERASED = "key IN (SELECT key FROM standings WHERE erased)"
_ERASED_LINES = f"""
    SELECT file FROM visits WHERE {_ERASED} UNION SELECT file FROM takes WHERE {_ERASED}
    UNION SELECT file FROM corrections WHERE {_ERASED} AND NOT erases"""


def begin_erasing(log: LogReader) -> None:
    """Note that the folder must be cleared, in case this process ends first. Raises OSError."""
    if not erasing.is_unfinished(log):
        (log.folder / erasing.MARKER).touch()
        files.sync_folder(log.folder)


def clear_erased(database: Database) -> int:
    """Remove what is left of erased people from one log, and return how many lines that was.

    The database must have caught up. Raises LogError.
    """
    (log,), sql = database.logs, database.sql
    holders = {file for (file,) in sql.execute(_ERASED_LINES)}
    if not (holders or erasing.is_unfinished(log)):
        return 0
    # Torn lines and repeats have no rows that would say whose they are.
    holders.update(file for (file,) in sql.execute("SELECT id FROM files WHERE damaged OR repeats"))
    paths = [path for path in map(database.lines.path, holders) if kind_of(path.name) != "event"]
    places = sql.execute(f"SELECT seq, file, at, size FROM takes WHERE {_ERASED}").fetchall()
    old_takes = list(filter(old_formats.is_own_visit, (database.lines.read(*at) for at in places)))
    amendments, windows, count = Amendments.of(log), log.files(Window), 0
    with explained(log.folder):
        begin_erasing(log)
        _remove_drafts(log)
        for path in windows if old_takes else ():
            count += erasing.remove_lines(path, partial(old_formats.windows_of, old_takes))
        count += erasing.remove_erased([*windows, *paths], amendments)
        count += delete_erased(log.folder, amendments)
        strike_erased(log, amendments.erased_codes)
        database.catch_up()
        (log.folder / erasing.MARKER).unlink(missing_ok=True)
    return count


def clear_orphans(database: Database) -> None:
    """Remove the findings and corrections of visits that the retention has deleted."""
    places = database.sql.execute(
        "SELECT seq, file, at, size FROM corrections WHERE NOT erases "
        "AND key NOT IN (SELECT key FROM visits) AND key NOT IN (SELECT key FROM takes)"
    ).fetchall()
    visit_ids = {database.lines.read(*place).visit for place in places}
    with explained(database.logs[0].folder):
        _remove_drafts(database.logs[0])
        erasing.remove_visits({database.lines.path(place[1]) for place in places}, visit_ids)
    database.catch_up()


def _remove_drafts(log: LogReader) -> None:
    for draft in log.folder.glob(DRAFTS):
        draft.unlink(missing_ok=True)  # A copy of people's results, which nothing else finds.


def main(folder: str, *options: str) -> str | None:
    """Clear a log's folder of erased people, and return what went wrong, if anything did.

    With `--expired`, the findings and corrections of expired visits go too.
    """
    os.nice(19)
    log = LogReader(Path(folder))
    try:
        with holding(log.folder) as refusal, explained(log.folder):
            if refusal:
                raise refusal
            with closing(Database([log], lambda *_: None, is_kept=True)) as database:
                try:
                    database.catch_up()
                    clear_erased(database)
                    if "--expired" in options:
                        clear_orphans(database)
                except (LogError, sqlite3.Error):
                    database.discard()  # It may hold people whom the log has lost.
                    raise
    except (LogError, sqlite3.Error) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
