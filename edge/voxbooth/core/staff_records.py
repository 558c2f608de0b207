"""The records that staff's commands add to a log. docs/records.md explains each field."""

from typing import Literal

from voxbooth.core.records import Stamped


class Correction(Stamped, frozen=True, kw_only=True):
    """Something that staff said about a visit. Each command has a `run` of its own."""

    revision: int = 0
    """One more than that of the visit's last correction, which orders them whatever clocks do."""


class Amendment(Correction, frozen=True, kw_only=True, tag="amendment"):
    action: Literal["recode", "void", "restore", "erase", "acknowledge"]
    """`acknowledge` says that staff have seen an urgent result."""
    visit: str | None = None
    participant: str | None = None
    """For `recode`, the new code."""
    visit_sha256: str | None = None
    """For `erase`, in place of `visit`, so that not even the person's number stays in the log."""
    code_sha256: str | None = None
    """For `erase`, so that the code's next owner is not taken for the erased person."""
    by_code: bool = False
    """For `erase`: staff named the code and not one visit, so the code leaves the roster too."""


class Examination(Correction, frozen=True, kw_only=True, tag="examination"):
    """What a clinician found. A later one replaces it."""

    visit: str
    disorder: bool | None
    """None withdraws the finding."""
    by_code: bool = False
    """The clinic named the code and not the visit, so a later `recode` withdraws it."""
