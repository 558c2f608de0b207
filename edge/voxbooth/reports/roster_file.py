"""A site's spreadsheet of the people to be screened. Only codes and groups are taken from it."""

import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

from voxbooth.core.codes import as_code
from voxbooth.core.errors import VoxboothError
from voxbooth.core.tables import Aliases, Grid, Row, TableError, read_sheets, table_with
from voxbooth.store.queries import Index
from voxbooth.store.roster import store_roster
from voxbooth.store.writing import changing

MAX_PEOPLE = 50_000
MAX_GROUP_CHARACTERS = 60
_ALIASES: Aliases = {
    "code": (
        *("codes", "participant", "participantcode", "participantid", "staffcode", "teachercode"),
        *("kennung", "teilnehmercode", "código", "codigo"),
    ),
    "id": ("staffid", "staffnumber", "teacherid", "employeeid"),
    "group": (
        *("groups", "school", "site", "department", "team", "class"),
        *("gruppe", "schule", "standort", "abteilung", "grupo", "centro", "escuela"),
    ),
}
_TOTALS = ("total", "sum", "summe", "gesamt")
_MOST_NAMED = 10


class Listed(NamedTuple):
    groups: dict[str, str]
    """From each code to its group, which may be empty."""
    ignored: list[str]
    """The headings of the other columns."""


def read_roster_file(path: Path, content: bytes | None = None) -> Listed:
    """Return the codes and groups in a site's table. Raises TableError.

    With `content`, the path only names the file in messages.
    """
    sheets = read_sheets(path, _ALIASES, content)
    rows, column = _bare_list(sheets), "code"
    if not rows:
        hint = "A roster needs a column headed code, and may have one headed group."
        rows, column = table_with(sheets, path, _ALIASES, ("code", "id"), hint)
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        if row.cells[column].casefold().rstrip(":") in ("", *_TOTALS):
            continue
        try:
            code, group = _person(row, column)
            group = spellings.setdefault(group.casefold(), group)
            if groups.setdefault(code, group) != group:
                raise VoxboothError(f"{code} is also in the group {groups[code]!r}. Keep one row.")
        except VoxboothError as error:
            raise TableError(f"{path}, row {row.number}: {error}") from error
        if len(groups) > MAX_PEOPLE:
            raise TableError(f"{path}: It has over {MAX_PEOPLE:,} codes. Split the programme.")
    if not groups:
        raise TableError(f"{path}: It has no codes. Write one in each row under the header.")
    others = {name for row in rows for name, cell in row.cells.items() if cell}
    return Listed(groups, sorted(others - {column, "group"}))


def load_roster(index: Index, listed: Listed) -> list[str]:
    """Replace the roster of the index's log, and return what to tell staff."""
    (log,), groups = index.logs, listed.groups
    with changing(index, log):
        store_roster(log, groups)
    told = [f"The roster has {len(groups):,} codes. Groups: {len(set(groups.values()) - {''})}."]
    if listed.ignored:
        told.append(f"These columns were not stored: {', '.join(listed.ignored[:_MOST_NAMED])}.")
    erased = [(code, time_s) for code in groups if (time_s := index.code_erased_s(code))]
    told += [
        f"{code} was erased on {date.fromtimestamp(time_s)}: check that it belongs on the roster."
        for code, time_s in erased[:_MOST_NAMED]
    ]
    return told


def _person(row: Row, column: str) -> tuple[str, str]:
    if row.surplus:
        raise VoxboothError("It has more cells than the header. Put text with commas in quotes.")
    group = " ".join(row.cells.get("group", "").split())
    if len(group) > MAX_GROUP_CHARACTERS:
        raise VoxboothError(f"A group's name has at most {MAX_GROUP_CHARACTERS} characters.")
    return as_code(row.cells[column].removeprefix("'")), group


def _bare_list(sheets: dict[str, Grid]) -> list[Row]:
    """Return the rows of a file that is one column of codes with no header, if it is one.

    Each must have a digit, and no second column is allowed, since either could be names.
    """
    grid = next(iter(sheets.values()))
    rows = [(at, filled) for at, row in enumerate(grid, 1) if (filled := list(filter(None, row)))]
    is_bare = all(len(cells) == 1 and re.fullmatch(r"\S*\d\S*", cells[0]) for _, cells in rows)
    if len(sheets) > 1 or not is_bare:
        return []
    return [Row(number, {"code": cells[0]}, surplus=False) for number, cells in rows]
