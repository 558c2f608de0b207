"""Changing one log file. Each change takes that file's lock, so none can undo another.

Readers need no lock. Every function may raise OSError.
"""

import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from voxbooth.core.atomic import staged


def append(path: Path, content: bytes, *, sync: bool) -> bool:
    """Add whole lines, and return whether the file is still the one at that path.

    An editor takes no lock, and a volume may go at any moment.
    """
    with suppress(FileNotFoundError), locked(path, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            content = b"\n" + content  # A power cut left half a line.
        try:
            while content:
                content = content[os.write(file.fileno(), content) :]
            if sync:
                os.fsync(file.fileno())
        except OSError:
            # These lines will be written again, and must then stand once and whole.
            with suppress(OSError):
                file.truncate(size)
            raise
        return is_at(file.fileno(), path)
    return False


def rewrite(path: Path, change: Callable[[bytes], bytes]) -> bool:
    """Replace a file's content beside a running monitor, and return whether it changed.

    The monitor's appends to this file wait meanwhile, so `change` must be quick. The owner stays,
    or the service could not append to what root has rewritten.
    """
    with suppress(FileNotFoundError), locked(path, "rb") as file:
        old, status = file.read(), os.fstat(file.fileno())
        if (new := change(old)) != old:
            owner = status.st_uid, status.st_gid
            with staged(path, new, mode=stat.S_IMODE(status.st_mode), owner=owner):
                pass
            sync_folder(path.parent)
            return True
    return False


def delete(path: Path) -> None:
    with suppress(FileNotFoundError):
        try:
            with locked(path, "rb"):
                path.unlink()
        except PermissionError:
            path.unlink()  # The folder's owner may delete a file that it may not read.


def is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError:
        return False


def sync_folder(folder: Path) -> None:
    """Make a new name in a folder survive a power cut."""
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def locked(path: Path, mode: Literal["rb", "r+b"]) -> Iterator[BinaryIO]:
    while True:
        with path.open(mode, buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held the lock may have put another file in its place.
            if is_at(file.fileno(), path):
                yield file
                return
