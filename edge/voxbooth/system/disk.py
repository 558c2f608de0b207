"""The room that is left on a disk."""

import os
import shutil


def free_bytes(folder: os.PathLike[str] | str | None) -> int | None:
    """Return None if there is no folder, or it cannot be reached."""
    try:
        return shutil.disk_usage(folder).free if folder else None
    except OSError:
        return None
