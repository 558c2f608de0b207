"""What the web server asks of reports/worker.py."""

from datetime import date
from typing import Literal

import msgspec

TERM_DAYS = 120
"""How far back a programme is shown, unless staff choose other days."""
Table = Literal["visits", "phonations", "participants"]
Action = Literal["recode", "void", "restore", "disorder", "healthy", "withdraw"]
Served = Literal["booth", "hub"] | None
"""Who serves a page, which then links to the others. With None, it is whole in one file."""


class Form(msgspec.Struct, frozen=True):
    """What staff have sent to change the log."""

    action: Action | None = None
    code: str = ""
    agreed: str = ""
    """The fingerprint of the erasure that staff have agreed to."""
    file_name: str = ""
    file: bytes = b""


class Job(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    """The page's address, such as `/history`."""
    served: Served
    log_dir: str
    models: tuple[str, ...] = ()
    """The files that may hold the model of a visit."""
    first: date | None = None
    last: date | None = None
    query: str = ""
    decimal_comma: bool = False
    form: Form | None = None
    told: str = ""
    """What became of the form that led to this page."""
