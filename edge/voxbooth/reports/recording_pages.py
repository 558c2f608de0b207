"""A folder of printable pages, one for each recording, and their index."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import quote

from voxbooth.audio.files.opening import STANDARD_INPUT
from voxbooth.core.atomic import write_whole
from voxbooth.core.errors import VoxboothError
from voxbooth.core.file_names import as_unicode
from voxbooth.core.records import Recording, Sex
from voxbooth.reports.printout import Printout
from voxbooth.reports.recordings import Choices, Scored
from voxbooth.reports.rendering import render
from voxbooth.reports.routes import Job

INDEX = "index.html"
# These are health data: like the log, they are not for everyone to read.
_FILE_MODE, _FOLDER_MODE = 0o640, 0o750
_LONGEST_NAME_BYTES = 200
_HEAD_BYTES = 1024


class PageFolder:
    """Writes a page for each recording into a folder, and then their index.

    A page replaces only an earlier page of the same files, and never another person's.
    """

    def __init__(
        self, folder: Path, given: Sequence[str], choices: Choices, sex: Sex | None
    ) -> None:
        self._folder, self._choices, self._sex = folder, choices, sex
        self._entries: list[tuple[Recording, str]] = []
        places = [_absolute(path) for path in given]
        self._root = Path(
            os.path.commonpath([path if path.is_dir() else path.parent for path in places])
        )
        self._only_folder = self._root if places == [self._root] else None
        with self._writing():
            folder.mkdir(_FOLDER_MODE, parents=True, exist_ok=True)
            # What was scored last time is still reached, through an index of its own.
            self._source = _source(given)
            self.index = _free_name(folder / INDEX.removesuffix(".html"), f"index {self._source}")

    def add(self, scored: Scored) -> None:
        choices, paths = self._choices, scored.files.paths
        notes = [note for _, note in scored.notes][:1]
        if choices.from_s or choices.to_s < math.inf:
            end = f"{choices.to_s:g} s" if choices.to_s < math.inf else "the end"
            notes.append(f"Only the stretch from {choices.from_s:g} s to {end} was analysed.")
        printout = Printout(
            scored.result, scored.takes, choices.model.card, self._sex, scored.pictures, notes
        )
        source = _source(paths, choices.from_s, choices.to_s, choices.channel)
        with self._writing():
            path = _free_name(self._folder / self._name(paths), source)
            path.parent.mkdir(_FOLDER_MODE, parents=True, exist_ok=True)
            page = render("printable.html", Job(), printouts=[printout], source=source)
            write_whole(path, page.encode(), mode=_FILE_MODE, sync=False)
        self._entries.append((scored.result, quote(os.fsencode(path.relative_to(self._folder)))))

    def write_index(self) -> None:
        page = render(
            "recordings.html", Job(), entries=self._entries, source=f"index {self._source}"
        )
        with self._writing():
            write_whole(self.index, page.encode(), mode=_FILE_MODE, sync=False)

    def _name(self, paths: Sequence[str]) -> Path:
        if paths[0] == STANDARD_INPUT:
            return Path("standard input")
        first = _absolute(paths[0])
        if first == self._root or (len(paths) > 1 and self._only_folder):
            return Path(self._root.name or "recordings")
        name = os.fsdecode(os.fsencode(first.name)[:_LONGEST_NAME_BYTES])
        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        name += " (file)" if name == INDEX.removesuffix(".html") else more
        return first.relative_to(self._root).with_name(name)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise VoxboothError(
                f"Cannot write pages in {as_unicode(str(self._folder))}: {error.strerror}. "
                "Choose a folder that has room, and that you may write to."
            ) from error


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  Drops "..", and keeps a link's own name.


def _source(paths: Sequence[str], *part: object) -> str:
    """Return a mark of what a page was made from, which does not give away where that is."""
    if STANDARD_INPUT in paths:
        return os.urandom(16).hex()
    return hashlib.sha256(ascii((sorted(map(_absolute, paths)), part)).encode()).hexdigest()[:32]


def _free_name(stem: Path, source: str) -> Path:
    for number in count(1):
        path = stem.with_name(f"{stem.name} ({number}).html" if number > 1 else f"{stem.name}.html")
        if not os.path.lexists(path):
            break
        if path.is_file():
            with path.open("rb") as file:
                if f'content="{source}"'.encode() in file.read(_HEAD_BYTES):
                    break
    return path
