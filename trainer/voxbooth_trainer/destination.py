"""Writing results so that a failure never leaves half a file, or spoils the one before."""

import contextlib
import os
import tempfile
import uuid
from pathlib import Path

from voxbooth.core.errors import VoxboothError


def prepare_folder(folder: Path) -> None:
    """Find out before the long work, and not after it, that the results cannot be saved."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise VoxboothError(
            f"Cannot write in {folder}: {error.strerror}. Choose another place with -o."
        ) from error


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise VoxboothError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another place."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
