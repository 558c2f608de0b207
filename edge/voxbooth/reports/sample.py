"""The healthy people that `calibrate` is given: by number, by code, or in a file of findings."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Visit, short_id
from voxbooth.core.tables import read_text
from voxbooth.reports.findings_file import (
    Register,
    Whom,
    as_examinations,
    holds_findings,
    read_findings,
)
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.search import NotFoundError
from voxbooth.reports.selection import require_fair_sample
from voxbooth.site.calibration_takes import Named

_MAX_LIST_CHARACTERS = 2**20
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
    try:
        logs = Logs(folders)
    except VoxboothError as error:
        what = f"{given.words[0][0]} is no file, so it" if given.words else "Each finding"
        raise VoxboothError(f"{what} must name a visit in the log. {error}") from error
    entries = [e for path in given.tables for e in read_findings(path, logs, period, leave_out)]
    findings = logs.findings() | as_examinations(entries)
    sample = list(_named(given, logs, period, model))
    for name, visit in sample:
        if visit.id in findings and findings[visit.id].disorder:
            raise VoxboothError(f"The clinic found a disorder in {name}. Give only healthy people.")
    for entry in entries:
        visit = _visit_of(entry.whom)
        name = f"{visit.participant or short_id(visit.id)} (row {entry.row})"
        if entry.disorder is False and visit.model == model:
            sample.append((name, visit))
        elif entry.disorder is False:
            leave_out(f"{name} is left out: it was scored by another model.")
    ids = {visit.id for _, visit in sample}
    require_fair_sample(ids, logs.visits(period), findings)
    vowel_scores: dict[str | None, float] = {}
    for take in logs.takes(period):
        if take.visit in ids and take.score is not None:
            vowel_scores.setdefault(take.visit, take.score)
    return [
        Named(
            name, each, vowel_scores.get(each.id, None if "sentence" in each.basis else each.score)
        )
        for name, each in sample
    ]


def _named(given: Given, logs: Logs, period: Period, model: str) -> Iterator[tuple[str, Visit]]:
    register = Register(logs.visits(period, old_retries=True), [word for word, _ in given.words])
    for word, unknown in given.words:
        try:
            visit = _visit_of(register.find(word))
        except NotFoundError as error:
            raise VoxboothError(unknown) from error
        if visit.model != model:
            raise VoxboothError(
                f"{word} was scored by the model {visit.model[:12]}, and this calibration "
                f"is for {model[:12]}. Record that person again, or name it with --model."
            )
        yield word, visit


def _visit_of(whom: Whom) -> Visit:
    """A code's first answer counts, since whether somebody tries again depends on the verdict."""
    return whom.visit or (whom.person.answered or whom.person.visits)[0]


def _listed(path: Path) -> list[tuple[str, str]]:
    text = read_text(path)
    if len(text) > _MAX_LIST_CHARACTERS:
        raise VoxboothError(f"{path} is over 1 MB, so it is no list of people. Check the path.")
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
