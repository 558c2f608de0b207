"""The roster: the codes of the people who are to be screened. It lies in the log's folder."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from voxbooth.core.staff_records import Amendment
from voxbooth.store.amendments import digest
from voxbooth.store.editing import put
from voxbooth.store.layout import format_time
from voxbooth.store.links import strike_erased_links
from voxbooth.store.reader import LogError, LogReader, unreadable

FORMAT = 1
FILE_NAME = "roster.json"


class Roster(msgspec.Struct, frozen=True):
    format: int = FORMAT
    time: str = ""
    """When it was loaded."""
    groups: dict[str, str] = {}
    """From each code to its group, which may be empty, in the order of the site's own list."""


def read_roster(folder: Path) -> Roster:
    """Return a log's roster, which is empty if none was loaded. Raises LogError."""
    path = folder / FILE_NAME
    try:
        roster = msgspec.json.decode(path.read_bytes(), type=Roster)
    except FileNotFoundError:
        return Roster()
    except OSError as error:
        raise unreadable(path, error) from error
    except ValueError as error:
        raise LogError(f"{path} is damaged. Load it again with `voxbooth roster FILE`.") from error
    if roster.format > FORMAT:
        raise LogError(f"{path} is from a newer voxbooth. Upgrade voxbooth.")
    return roster


def store_roster(log: LogReader, groups: dict[str, str]) -> None:
    """Replace the roster. Call it while holding the log. Raises OSError."""
    put(log, FILE_NAME, msgspec.json.encode(Roster(time=format_time(time.time()), groups=groups)))


def strike_erased(log: LogReader, erasures: Iterable[Amendment]) -> None:
    """Take off the codes that were erased since the roster was loaded. Raises OSError."""
    with suppress(LogError):  # A damaged roster must not hold up the rest of an erasure.
        roster = read_roster(log.folder)
        erased = {each.code_sha256 for each in erasures if each.by_code and each.time > roster.time}
        strike_erased_links(log, erased)
        kept = {code: group for code, group in roster.groups.items() if digest(code) not in erased}
        if kept != roster.groups:
            put(log, FILE_NAME, msgspec.json.encode(Roster(time=roster.time, groups=kept)))


def has_code(folder: Path, code: str) -> bool:
    return code in _codes(folder)


def doubt_about(folder: Path | None, code: str) -> str | None:
    """Return what to ask staff before a code is set, if there is a roster and it lacks the code."""
    codes = _codes(folder) if folder else {}
    if not codes or code in codes:
        return None
    return f"{code} is not on the roster. Check it for a typing mistake."


def _codes(folder: Path) -> dict[str, str]:
    try:
        return read_roster(folder).groups
    except LogError:
        return {}  # A failing disk must stop neither the screening nor an erasure.
