"""The records that staff's commands add to a log. docs/records.md explains each field."""

from typing import Literal

from voxbooth.core.records import Stamped


class Amendment(Stamped, frozen=True, kw_only=True, tag="amendment"):
    """A correction by staff. Each command that logs some has a `run` of its own."""

    action: Literal["recode", "void", "restore", "erase"]
    visit: str | None = None
    participant: str | None = None
    """For `recode`, the new code."""
    visit_sha256: str | None = None
    """For `erase`, in place of `visit`, so that not even the person's number stays in the log."""


class Examination(Stamped, frozen=True, kw_only=True, tag="examination"):
    """What a clinician found. A later one replaces it."""

    visit: str
    disorder: bool
    by_code: bool = False
    """The clinic named the code and not the visit, so it does not hold under another code."""
