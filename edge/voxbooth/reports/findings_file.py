"""The clinic's spreadsheet of findings, and which people its rows mean."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from voxbooth.core.errors import VoxboothError
from voxbooth.core.staff_records import Examination
from voxbooth.core.tables import Aliases, Row, TableError, read_sheets, table_with
from voxbooth.reports.register import Register, UnclearError, Whom, is_like_a_number, loose_code
from voxbooth.reports.search import NotFoundError
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index
from voxbooth.store.writing import correct

_ALIASES: Aliases = {
    "id": ("visitid", "resultid", "number", "visitnumber", "resultnumber", "idorcode", "nummer"),
    "code": ("participant", "participantcode", "participantid", "patientcode", "patientid"),
    "finding": ("findings", "outcome", "disorder", "voicedisorder", "diagnosis", "befund"),
    "confirmed": ("referralconfirmed", "bestätigt", "confirmado"),
}
_DISORDER = (
    "disorder, voice disorder, disordered, dysphonia, dysphonic, pathological, pathologic, "
    "abnormal, positive, yes, y, true, 1, ja, wahr, auffällig, pathologisch, sí, si, verdadero"
)
_HEALTHY = (
    "healthy, normal, no disorder, no voice disorder, negative, no, n, false, 0, nein, falsch, "
    "gesund, unauffällig, sano, sana, falso"
)
_OF_A_REFERRAL = {"confirmed": True, "not confirmed": False}
_FINDINGS: dict[str, bool | None] = (
    dict.fromkeys(_DISORDER.split(", "), True)
    | dict.fromkeys(_HEALTHY.split(", "), False)
    | _OF_A_REFERRAL
    | {"withdrawn": None}
)
_NOT_YET = ("", "pending", "waiting", "unknown", "not examined", "no show", "n a", "na")


class Finding(NamedTuple):
    row: int
    whom: Whom
    disorder: bool | None
    """None withdraws a finding."""


def read_findings(
    path: Path, index: Index, period: Period, leave_out: Callable[[str], None]
) -> list[Finding]:
    """Match a file's rows to people. Nothing is guessed.

    A row whose person is unknown or unclear is left out. Any other mistake is an error, since it
    may run through the whole file.
    """
    rows, column = _read_rows(path)
    register, findings = Register(index, period), dict[int, Finding]()
    for row in rows:
        if not row.surplus and _words(row.cells[column]) in _NOT_YET:
            continue
        try:
            finding = _finding(row, column, register)
            earlier = findings.setdefault(finding.whom.person.deciding.key, finding)
            if earlier.disorder != finding.disorder:
                raise VoxboothError(f"Row {earlier.row} gives this person another finding.")
        except (NotFoundError, UnclearError) as error:
            leave_out(f"Row {row.number} is left out. {error}")
        except VoxboothError as error:
            raise TableError(f"{path}, row {row.number}: {error}") from error
    if not findings:
        raise TableError(
            f"{path}: No row gives a finding for a visit in the log. Check the numbers or codes, "
            "the log (--log-dir) and the days."
        )
    return list(findings.values())


def holds_findings(path: Path) -> bool:
    try:
        _read_rows(path)
    except TableError:
        return False
    return True


def by_visit(findings: Iterable[Finding]) -> dict[Entry, Finding]:
    """Return the finding that holds for each visit.

    A finding by code holds for each visit of that occasion, and one by number wins over it.
    """
    in_order = sorted(findings, key=lambda finding: not finding.whom.by_code)
    return {visit: finding for finding in in_order for visit in finding.whom.person.visits}


def store_findings(index: Index, findings: Iterable[Finding]) -> int:
    """Log what is new, and return how many of the rows changed anything."""
    new = {at: each for at, each in by_visit(findings).items() if at.disorder != each.disorder}
    examinations = (
        Examination(
            booth=entry.booth,
            visit=index.visit(entry).id,
            disorder=finding.disorder,
            by_code=finding.whom.by_code,
        )
        for entry, finding in new.items()
    )
    correct(index, {each.visit: each for each in examinations})
    return len({finding.row for finding in new.values()})


def _read_rows(path: Path) -> tuple[list[Row], str]:
    hint = "Findings need the columns id or code, and finding."
    rows, column = table_with(
        read_sheets(path, _ALIASES), path, _ALIASES, ("finding", "confirmed"), hint
    )
    if rows and not {"id", "code"} & rows[0].cells.keys():
        raise TableError(
            f"{path}: There is no 'id' and no 'code' column. Give one of these headings to the "
            "column of visit numbers or participant codes."
        )
    return rows, column


def _finding(row: Row, column: str, register: Register) -> Finding:
    if row.surplus:
        raise VoxboothError("It has more cells than the header. Put text with commas in quotes.")
    word = _words(row.cells[column])
    if word not in _FINDINGS:
        raise VoxboothError(
            f"{row.cells[column][:40]!r} is no finding that voxbooth knows. Write disorder or "
            "healthy, or leave the cell empty. A diagnosis can go in a column of its own."
        )
    whom = _whom(row, register)
    is_referral = whom.person.deciding.need in ("referred", "failed")
    if (column == "confirmed" or word in _OF_A_REFERRAL) and not is_referral:
        raise VoxboothError(
            f"{row.cells.get('code') or row.cells['id']} was not referred, so “confirmed” could "
            "mean either. Head the column finding, and write disorder or healthy."
        )
    return Finding(row.number, whom, _FINDINGS[word])


def _whom(row: Row, register: Register) -> Whom:
    number, code = row.cells.get("id", ""), row.cells.get("code")
    if code is None and number:
        return register.find(number)
    # Beside a column of codes, `ID` often counts the rows, and must not be taken for a code.
    if not is_like_a_number(number) or (code and loose_code(number) == loose_code(code)):
        if not code:
            raise NotFoundError("It has no result number and no code.")
        return register.find(code)
    try:
        whom = register.by_number(number)
    except NotFoundError:
        if code and number.isdigit():  # A patient's number. Few of ours are digits alone.
            return register.find(code)
        raise
    if code and whom.person.code and loose_code(code) != loose_code(whom.person.code):
        raise VoxboothError(
            f"{number} has the code {whom.person.code}, not {code}. Correct the row, or the visit."
        )
    return whom


def _words(cell: str) -> str:
    """Return a cell's words in lower case, less the punctuation that cannot change their meaning.

    A question mark, a sign or a tick can, and stays.
    """
    text = re.sub(r"(?<=\d)[.,]0+$|(?<=\w)[.!]+$", "", cell.casefold())
    return " ".join(re.sub(r"(?<=\w)[-_/.](?=\w)", " ", text).split())
