"""Finding a visit by what staff type: its number, a take's id, or a participant code."""

from typing import NamedTuple

from voxbooth.core.errors import VoxboothError
from voxbooth.core.file_names import as_unicode
from voxbooth.core.records import Visit
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index
from voxbooth.store.rows import NUMBER_CHARACTERS

MIN_ID_CHARACTERS = 4
MAX_MATCHES = 200
_MAX_LISTED = 20
# What staff type when they copy an id from the screen by eye.
_LOOK_ALIKES = str.maketrans("oil", "011", " -")


class NotFoundError(VoxboothError):
    pass


class Match(NamedTuple):
    entry: Entry
    visit: Visit


class Matches(NamedTuple):
    query: str
    found: list[Match]
    """The newest that fit, newest first."""
    exact: bool
    """False for part of an id, which a mistyped code can be."""

    @property
    def only(self) -> Match | None:
        """The visit that was surely meant."""
        return self.found[0] if self.exact and len(self.found) == 1 else None

    def require_one(self) -> Match:
        if not self.found:
            raise NotFoundError(
                f"No result has the id or participant code {self.query!r}. Check it, and the days "
                f"asked for. An id needs at least its first {MIN_ID_CHARACTERS} characters."
            )
        if self.only is None:
            cause = "fits several visits" if self.exact else "is no code, and only part of an id"
            lines = [
                f"  {visit.id}  {visit.moment:%Y-%m-%d %H:%M}  {visit.booth}"
                for _, visit in self.found[:_MAX_LISTED]
            ]
            heading = f"{self.query!r} {cause}. Give one of these ids:"
            raise VoxboothError("\n".join([heading, *lines]))
        return self.only


def search(
    index: Index, query: str, period: Period, *, void: bool = True, erased: bool = False
) -> Matches:
    """Find the visits with exactly this code, or else those with an id that starts so.

    With `erased`, also find those that were erased in one log and are still in another.
    """
    start = as_typed_id(query)
    entries = index.with_code([as_typed_code(query)], period, erased=erased)
    exact = bool(entries) or len(start) >= NUMBER_CHARACTERS
    if not entries and len(start) >= MIN_ID_CHARACTERS:
        entries = index.with_id(start, period, erased=erased)
    newest = [entry for entry in reversed(entries) if void or not entry.is_void][:MAX_MATCHES]
    return Matches(query, [Match(entry, index.visit(entry)) for entry in newest], exact)


def as_typed_code(text: str) -> str:
    return " ".join(as_unicode(text).upper().split())


def as_typed_id(text: str) -> str:
    return as_unicode(text).strip().lower().translate(_LOOK_ALIKES)
