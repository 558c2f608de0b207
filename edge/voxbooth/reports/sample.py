"""The healthy people that `calibrate` is given: by number, by code, or in a file of findings."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Phonation, Visit, short_id
from voxbooth.core.tables import read_text
from voxbooth.index.opening import open_index
from voxbooth.index.period import Period
from voxbooth.index.queries import Entry, Index
from voxbooth.log.reader import LogError
from voxbooth.reports.findings_file import by_visit, holds_findings, read_findings
from voxbooth.reports.register import Register, Whom
from voxbooth.reports.search import NotFoundError
from voxbooth.reports.selection import require_fair_sample
from voxbooth.site.calibration_takes import Named

_MAX_LIST_BYTES = 2**20
_MANIFEST = re.compile(r"(.*\W)?(file|path)\b", re.IGNORECASE)
_FILE_NAME = re.compile(r".*\.[a-z]\w{1,3}|.*/", re.IGNORECASE)


@dataclass
class Given:
    """The command's arguments, sorted."""

    recordings: list[str] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    words: list[tuple[str, str]] = field(default_factory=list)
    """Each number or code, and what to say if nobody has it."""

    @classmethod
    def of(cls, arguments: Iterable[str]) -> "Given":
        given = cls()
        for argument in filter(str.strip, arguments):
            path, suffix = Path(argument), Path(argument).suffix.lower()
            if suffix == ".xlsx" or (suffix in (".txt", ".csv") and holds_findings(path)):
                given.tables.append(path)
            elif suffix in (".txt", ".csv"):
                given.words += _listed(path)
            elif os.path.lexists(argument) or _FILE_NAME.fullmatch(argument):
                given.recordings.append(argument)
            else:
                cure = "Check it, or name the booth's log with --log-dir."
                given.words += [
                    (word, f"{word} is no file, and no visit or take or code in the log. {cure}")
                    for word in _words(argument)
                ]
        return given


def logged_sample(
    given: Given,
    folders: Sequence[Path],
    period: Period,
    model: str,
    leave_out: Callable[[str], None],
) -> list[Named]:
    """Find the people in the log, and refuse them if the booth's verdict chose them."""
    if not (given.words or given.tables):
        return []
    with ExitStack() as stack:
        try:
            index = stack.enter_context(open_index(folders))
        except LogError as error:
            what = f"{given.words[0][0]} is no file, so it" if given.words else "Each finding"
            raise VoxboothError(f"{what} must name a visit in the log. {error}") from error
        return _sample(given, index, period, model, leave_out)


def _sample(
    given: Given, index: Index, period: Period, model: str, leave_out: Callable[[str], None]
) -> list[Named]:
    rows = [row for path in given.tables for row in read_findings(path, index, period, leave_out)]
    findings = {entry.key: row.disorder for entry, row in by_visit(rows).items()}
    sample = list(_named(given, index, period, model))
    for name, entry in sample:
        if findings.get(entry.key, entry.disorder):
            raise VoxboothError(f"The clinic found a disorder in {name}. Give only healthy people.")
    for row in rows:
        visit = index.visit(entry := _visit_of(row.whom))
        name = f"{visit.participant or short_id(visit.id)} (row {row.row})"
        if row.disorder is False and visit.model == model:
            sample.append((name, entry))
        elif row.disorder is False:
            leave_out(f"{name} is left out: it was scored by another model.")
    entries = [entry for _, entry in sample]
    days = [entry.day for entry in entries]
    around = index.entries(Period(min(days), max(days)).widened()) if days else ()
    require_fair_sample({entry.key for entry in entries}, around, findings)
    visits = ((name, index.visit(entry)) for name, entry in sample)
    return [Named(name, visit, _vowel_score(index, visit)) for name, visit in visits]


def _vowel_score(index: Index, visit: Visit) -> float | None:
    vowels = (take for take in index.takes_of(visit) if isinstance(take, Phonation))
    scores = (take.score for take in vowels if take.score is not None)
    return next(scores, None if "sentence" in visit.basis else visit.score)


def _named(given: Given, index: Index, period: Period, model: str) -> Iterator[tuple[str, Entry]]:
    register = Register(index, period)
    for word, unknown in given.words:
        try:
            entry = _visit_of(register.find(word))
        except NotFoundError as error:
            raise VoxboothError(unknown) from error
        if index.visit(entry).model != model:
            raise VoxboothError(
                f"{word} was scored by the model {entry.model}, and this calibration "
                f"is for {model[:12]}. Record that person again, or name it with --model."
            )
        yield word, entry


def _visit_of(whom: Whom) -> Entry:
    """A code's first answer counts, since whether somebody tries again depends on the verdict."""
    visits = whom.person.visits
    return next((visit for visit in visits if visit.score is not None), visits[0])


def _listed(path: Path) -> list[tuple[str, str]]:
    if path.is_file() and path.stat().st_size > _MAX_LIST_BYTES:
        raise VoxboothError(
            f"{path} is over 1 MB and no table of findings, so it is no list of people. "
            "Check the path."
        )
    text = read_text(path)
    if _MANIFEST.match(text):
        raise VoxboothError(
            f"{path} lists recordings, as the trainer's manifests do. To calibrate on recordings, "
            "name the healthy people's files or their folder instead."
        )
    # Skipping other words would take a whole export, patients and all, for healthy people.
    cure = (
        "List only the healthy people's numbers or codes, with no heading, or give a table with "
        "the columns id or code, and finding."
    )
    return [
        (word, f"{path}, line {number}: {word[:40]!r} is no id or code in the log. {cure}")
        for number, line in enumerate(text.splitlines(), 1)
        for word in _words(line)
    ]


def _words(text: str) -> list[str]:
    return re.findall(r'[^\s,;"\ufeff]+', text)
