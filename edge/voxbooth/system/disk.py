"""The room that is left on a disk."""

import os
import shutil


def free_bytes(folder: os.PathLike[str] | str | None) -> int | None:
    """Return the free bytes on a folder's disk, or None if there is no folder to be reached."""
    try:
        return shutil.disk_usage(folder).free if folder else None
    except OSError:
        return None
