"""The Saarbrücken Voice Database: its /a/ at normal pitch."""

import re
from datetime import date
from pathlib import Path

from voxbooth.audio.files.folders import is_audio_name
from voxbooth_trainer.corpora.importers.draft import CorpusError, Draft, Take, list_files
from voxbooth_trainer.corpora.tables import Aliases, Row, read_table
from voxbooth_trainer.corpora.values import parse_label, parse_sex

TABLE_NAMES = ("summary", "overview")
COLUMNS: Aliases = {
    "session": ("aufnahmeid",),
    "kind": ("aufnahmetyp",),
    "recorded": ("aufnahmedatum",),
    "speaker": ("sprecherid",),
    "born": ("geburtsdatum",),
    "sex": ("geschlecht",),
    "pathologies": ("pathologien",),
}
# Swapping them back would train on the wrong signal in a copy that someone has already repaired.
_SWAPPED = "In this session the published audio and electroglottograph are swapped."
FAULTY_SESSIONS = {
    **dict.fromkeys(["139", "141", "980", "1697"], _SWAPPED),
    "713": "This session is corrupt as published.",
}


def read_svd(folder: Path) -> Draft:
    files = list_files(folder)
    sessions = _sessions(folder, files)
    draft, seen = Draft(), set()
    for path in files:
        match = re.fullmatch(r"(\d+)-a_n", path.stem, re.I)
        # A session with two diagnoses is in the archive of each.
        if not match or not is_audio_name(path) or match[1] in seen:
            continue
        seen.add(session := match[1])
        if session in FAULTY_SESSIONS:
            draft.leave_out(path, FAULTY_SESSIONS[session])
        elif session not in sessions:
            draft.leave_out(path, f"No table lists session {session}.")
        else:
            draft.takes.append(_take(path, *sessions[session]))
    if not seen:
        raise CorpusError(
            f"There is no file like 1/vowels/1-a_n.nsp under {folder}. Unpack SVD's archives there."
        )
    if absent := len(sessions.keys() - seen):
        draft.notes.append(f"{absent} of the {len(sessions)} sessions listed have no /a/ here.")
    return draft


def _sessions(folder: Path, files: list[Path]) -> dict[str, tuple[Path, Row]]:
    tables = [
        path
        for path in files
        if path.stem.lower().startswith(TABLE_NAMES) and path.suffix.lower() in (".csv", ".xlsx")
    ]
    if not tables:
        raise CorpusError(
            f"There is no summary.csv or overview.csv under {folder}. "
            "Put SVD's table of sessions there, beside the recordings."
        )
    return {
        row.cells["session"]: (table, row)
        for table in tables
        for row in read_table(table, COLUMNS, list(COLUMNS))
    }


def _take(path: Path, table: Path, row: Row) -> Take:
    cells = row.cells
    try:
        if row.surplus or not cells["speaker"]:
            raise ValueError("its cells do not fit the header")
        columns = {
            "diagnosis": "|".join(name.strip() for name in cells["pathologies"].split(",")),
            "sex": parse_sex(cells["sex"]) or "",
            "age": _age(cells["born"], cells["recorded"]),
        }
        return Take(path, f"svd-{cells['speaker']}", parse_label(cells["kind"]), columns)
    except ValueError as error:
        raise CorpusError(
            f"{table}, row {row.number}: {error}. Use the table as it was published."
        ) from error


def _age(born_text: str, recorded_text: str) -> str:
    if not born_text or not recorded_text:
        return ""
    born, recorded = date.fromisoformat(born_text[:10]), date.fromisoformat(recorded_text[:10])
    before_birthday = (recorded.month, recorded.day) < (born.month, born.day)
    years = recorded.year - born.year - before_birthday
    return str(years) if years > 0 else ""
