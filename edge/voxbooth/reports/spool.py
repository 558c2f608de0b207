"""Finishing an export while the log is held, so that a slow reader then holds nothing up."""

import codecs
import io
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from typing import IO

from voxbooth.core.errors import VoxboothError
from voxbooth.reports.spreadsheet import Cell, write_rows

_IN_MEMORY_BYTES = 2**24


def spool(rows: Iterable[Sequence[Cell]], *, decimal_comma: bool) -> IO[bytes]:
    """Return the rows as CSV, in memory or in a file that has no name."""
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115  `unspool` closes it.
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        write_rows(text, rows, decimal_comma=decimal_comma)
        text.detach()
    except OSError as error:
        raise VoxboothError(
            f"There is no room for the export in {tempfile.gettempdir()}: {error.strerror}. "
            "Choose fewer days, or set TMPDIR to a folder that has room."
        ) from error
    return file


def unspool(file: IO[bytes], out: IO[bytes]) -> None:
    with file:
        file.seek(0)
        # Excel reads UTF-8 only after a byte-order mark. ASCII needs none, which suits scripts.
        if not all(block.isascii() for block in iter(lambda: file.read(2**20), b"")):
            out.write(codecs.BOM_UTF8)
        file.seek(0)
        shutil.copyfileobj(file, out)
