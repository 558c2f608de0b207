"""Replacing a file so that readers, and a power cut, find the old one or the new one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFTS = ".*.partial"
"""What a kill can leave beside a file."""


@contextmanager
def staged(
    path: Path,
    content: bytes,
    *,
    mode: int | None = None,
    owner: tuple[int, int] | None = None,
    sync: bool = True,
) -> Iterator[None]:
    """Write content beside a path, and put it in that place when the block has ended well.

    A `mode` holds whatever the umask is. Without `sync`, a power cut may leave the file empty.
    `owner` is a user and a group. Raises OSError.
    """
    draft = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with draft.open("xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            status = os.fstat(file.fileno())
            # The service may not call chown at all, not even to change nothing.
            if owner is not None and owner != (status.st_uid, status.st_gid):
                os.fchown(file.fileno(), *owner)
            file.write(content)
            file.flush()
            if sync:
                os.fsync(file)
        yield
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def write_whole(path: Path, content: bytes, *, mode: int | None = None, sync: bool = True) -> None:
    with staged(path, content, mode=mode, sync=sync):
        pass
