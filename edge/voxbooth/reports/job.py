"""What the web server asks of reports/worker.py."""

from datetime import date
from typing import Literal

import msgspec

Table = Literal["visits", "phonations", "participants"]
Action = Literal["recode", "void", "restore"]
Page = Literal["summary", "search", "referrals", "referral_pages", "correct", "erase"] | Table


class Job(msgspec.Struct, frozen=True, kw_only=True):
    page: Page
    log_dir: str
    models: tuple[str, ...] = ()
    """The files that may hold the model of a visit."""
    first: date | None = None
    last: date | None = None
    query: str = ""
    decimal_comma: bool = False
    action: Action | None = None
    code: str = ""
    agreed: str = ""
    """Names the list of visits that staff have agreed to erase."""
