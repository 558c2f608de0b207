"""The names of the log's files and the fields that every logged record carries."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from voxbooth.core.records import Event, Phonation, Sentence, Stamped, Visit, Window
from voxbooth.core.staff_records import Amendment, Examination

FORMAT = 2
Kind = Literal["phonation", "sentence", "visit", "event", "window", "amendment", "examination"]
"""A record's `type`. Each has its own files, so that rotating windows deletes no result."""
KINDS: dict[type[Stamped], Kind] = {
    Phonation: "phonation",
    Sentence: "sentence",
    Visit: "visit",
    Event: "event",
    Window: "window",
    Amendment: "amendment",
    Examination: "examination",
}

_NAME = re.compile(rf"({'|'.join(KINDS.values())})s-(\d+)-\d{{8}}T\d{{6}}Z\.jsonl")


def file_name(kind: Kind, number: int, opened: datetime) -> str:
    """Name a file. The number orders files, because a board's clock may jump either way."""
    return f"{kind}s-{number:06d}-{opened:%Y%m%dT%H%M%SZ}.jsonl"


def file_number(path: Path) -> int:
    return int(path.name.split("-")[1])


def log_files(folder: Path, kind: Kind) -> list[Path]:
    """Return the files of one kind, oldest first. Raises OSError."""
    names = os.listdir(folder)  # noqa: PTH208  Paths are slow to make, and most are not wanted.
    matches = (_NAME.fullmatch(name) for name in names if name.startswith(kind))
    numbered = sorted((int(match[2]), match[0]) for match in matches if match)
    return [folder / name for _, name in numbered]


def version_of(path: Path) -> int | None:
    """Return a value that changes whenever a file or a folder does, or None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return hash((path.name, status.st_ino, status.st_size, status.st_mtime_ns))


def format_time(unix_s: float) -> str:
    """Return a record's `time`. Its width is fixed, so text order is time order."""
    moment = datetime.fromtimestamp(unix_s, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
