"""Writing results so that a failure never leaves half a file, or spoils the one before."""

import tempfile
from pathlib import Path

from voxbooth.core import atomic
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
    try:
        atomic.write_whole(path, content)
    except OSError as error:
        raise VoxboothError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another place."
        ) from error
