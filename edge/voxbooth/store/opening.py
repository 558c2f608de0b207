"""Opening the index of one or many logs, for one command's questions and corrections."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from voxbooth.store.clearing import clear_erased
from voxbooth.store.database import Database
from voxbooth.store.editing import holding
from voxbooth.store.importer import Progress
from voxbooth.store.layout import holds_any
from voxbooth.store.queries import Index
from voxbooth.store.reader import LogError, LogReader, unreadable


@contextmanager
def open_index(
    folders: Sequence[Path], progress: Progress = lambda *_: None, *, may_be_empty: bool = False
) -> Iterator[Index]:
    """Hold the logs, bring their index up to date, and yield it. Raises LogError.

    Other commands wait until the block ends, so whatever it checks still holds when it writes. It
    must not wait for a person or a pipe. Several folders are read as one, through an index that is
    built for this command alone.
    """
    logs = _distinct(folders, may_be_empty=may_be_empty)
    with ExitStack() as stack:
        # In one order, so that two commands never wait for each other.
        in_order = sorted(logs, key=lambda log: log.folder.resolve())
        refusals = {log: stack.enter_context(holding(log.folder)) for log in in_order}
        is_kept = len(logs) == 1 and refusals[logs[0]] is None
        database = stack.enter_context(closing(Database(logs, progress, is_kept=is_kept)))
        try:
            database.catch_up()
            if is_kept:
                try:
                    clear_erased(database)
                except LogError:  # A full disk stops no answer, and none holds an erased person.
                    database.catch_up()
            yield Index(database, refusals)
        except sqlite3.Error as error:
            database.discard()
            raise LogError(
                f"The log's index was damaged ({error}), and has been thrown away. The log itself "
                "is whole. Try again."
            ) from error


def _distinct(folders: Sequence[Path], *, may_be_empty: bool) -> list[LogReader]:
    logs: dict[tuple[int, int], LogReader] = {}
    for folder in folders:
        try:
            status = folder.stat()
            is_log = may_be_empty or holds_any(folder, ("visit", "phonation", "event"))
        except OSError as error:
            raise unreadable(folder, error) from error
        if not is_log:
            raise LogError(
                f"{folder} holds no voxbooth log. With --log-dir, name each folder that has the "
                "visits-*.jsonl and events-*.jsonl files directly in it."
            )
        logs.setdefault((status.st_dev, status.st_ino), LogReader(folder))
    return list(logs.values())
