"""Personal links, with which people check their voice on their own phone.

The list lies in the log's folder, so that erasing a person reaches it. It holds no secrets: each is
derived from a key in the state folder, so a copy of the log opens no link.
"""

import base64
import hmac
import os
from collections.abc import Callable, Collection, Sequence
from datetime import date, timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from voxbooth.store.amendments import digest
from voxbooth.store.editing import explained, holding, put
from voxbooth.store.reader import LogError, LogReader, unreadable

FORMAT = 1
FILE_NAME = "links.json"
_SECRET_BYTES = 15
_LOOK_ALIKES = str.maketrans("01", "ol", " .")


class Link(msgspec.Struct, frozen=True):
    code: str
    last_day: date
    visits_left: int
    salt: str
    """Random, so that a person's new link is not their withdrawn one."""

    @property
    def is_open(self) -> bool:
        return self.visits_left > 0 and date.today() <= self.last_day

    def secret(self, key: str) -> str:
        signature = hmac.digest(key.encode(), f"{self.salt}/{self.code}".encode(), "sha256")
        return base64.b32encode(signature[:_SECRET_BYTES]).decode().lower()


def as_secret(typed: str) -> str:
    """Return a link's secret as it was given out, from what somebody copied off a slip by eye."""
    return typed.lower().translate(_LOOK_ALIKES)


class _LinkFile(msgspec.Struct):
    format: int
    links: msgspec.Raw


def read_links(folder: Path) -> dict[str, Link]:
    """Return the links that are still open, by participant code. Raises LogError."""
    path = folder / FILE_NAME
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_LinkFile)
        if stored.format > FORMAT:
            raise LogError(f"{path} is from a newer voxbooth. Upgrade voxbooth.")
        links = msgspec.json.decode(stored.links, type=list[Link])
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise unreadable(path, error) from error
    except msgspec.DecodeError as error:
        raise LogError(f"{path} is damaged. Delete it, and give out new links.") from error
    return {link.code: link for link in links if link.is_open}


def give_links(folder: Path, codes: Sequence[str], *, days: int, visits: int) -> list[Link]:
    """Return a link for each code. Whoever has an open one keeps it, so a letter stays good."""
    last_day = date.today() + timedelta(days)
    new = {code: Link(code, last_day, visits, os.urandom(8).hex()) for code in codes}
    links = _change(folder, lambda links: new | links)
    return [links[code] for code in new]


def withdraw_links(folder: Path, codes: Collection[str]) -> None:
    _change(folder, lambda links: {code: links[code] for code in links if code not in codes})


def count_visit(folder: Path, code: str) -> None:
    """Take one visit off a person's link."""

    def less_one(link: Link) -> Link:
        return replace(link, visits_left=link.visits_left - (link.code == code))

    _change(folder, lambda links: {each: less_one(link) for each, link in links.items()})


def strike_erased_links(log: LogReader, code_digests: Collection[str | None]) -> None:
    """Remove the links of erased people. Call it while holding the log. Raises OSError."""
    if (log.folder / FILE_NAME).exists():
        links = read_links(log.folder).values()
        _write(log, [link for link in links if digest(link.code) not in code_digests])


def _write(log: LogReader, links: Collection[Link]) -> None:
    put(log, FILE_NAME, msgspec.json.encode({"format": FORMAT, "links": list(links)}))


def _change(folder: Path, change: Callable[[dict[str, Link]], dict[str, Link]]) -> dict[str, Link]:
    with explained(folder), holding(folder) as refusal:
        if refusal:
            raise refusal
        links = change(read_links(folder))
        _write(LogReader(folder), links.values())
    return links
