"""Feature rows kept between runs. The folder holds no audio and may be deleted at any time."""

import contextlib
import hashlib
import os
import threading
import uuid
from pathlib import Path

import numpy as np

from voxbooth.core.clock import WINDOW, Floats
from voxbooth.features.analysis import Analyser
from voxbooth.features.front_end import FrontEnd, Rows

FORMAT = 1
LIMIT_BYTES = 4 * 2**30
TRIMS_PER_LIMIT = 16
SUFFIX = ".rows"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voxbooth"


def digest(signal: Floats) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(signal).data).digest()


class FeatureCache:
    """Computes a front end's rows once for each stretch of audio, whatever file it is in.

    A cache that cannot be read or written only makes the run slower.
    """

    def __init__(self, front_end: FrontEnd, limit_bytes: int = LIMIT_BYTES) -> None:
        self._front_end = front_end
        self._folder = cache_folder() / "features"
        self._limit_bytes = limit_bytes
        self._used_bytes = 0
        self._untrimmed_bytes = 0
        self._lock = threading.Lock()
        # Its answer to a fixed sound also catches an edit that forgot to raise the version.
        probe = np.random.default_rng(0).normal(0, 0.01, WINDOW) + np.arange(WINDOW) % 137 / 500
        answer = digest(self._compute(probe.astype(np.float32), 0).values).hex()
        self._settings = f"{FORMAT} {type(front_end).__name__} {front_end.version} {answer}"

    def rows(self, signal: Floats, first: int) -> Rows:
        """Return the rows of consecutive windows, of which the first has the index `first`."""
        if not self._front_end.version:
            return self._compute(signal, first)
        key = hashlib.sha256(f"{self._settings} {first} {digest(signal).hex()}".encode())
        path = self._folder / f"{key.hexdigest()}{SUFFIX}"
        rows = _read(path)
        if rows is None:
            rows = self._compute(signal, first)
            # Past the limit this run would only push out its own rows, before any were reused.
            if self._used_bytes + rows.values.nbytes <= self._limit_bytes:
                self._write(path, rows)
        self._used_bytes += rows.values.nbytes
        return rows

    def trim(self) -> None:
        """Remove the least recently used files until the folder is within its limit."""
        with contextlib.suppress(OSError):
            files = [(path.stat(), path) for path in self._folder.glob(f"*{SUFFIX}")]
            total = 0
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
                total += status.st_size
                if total > self._limit_bytes:
                    path.unlink(missing_ok=True)

    def _compute(self, signal: Floats, first: int) -> Rows:
        return self._front_end.rows(Analyser().windows(signal, first))

    def _write(self, path: Path, rows: Rows) -> None:
        partial = path.with_stem(f"partial-{uuid.uuid4().hex}")
        try:
            # Features describe people's voices, so only their user may read them.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with partial.open("wb") as file:
                np.save(file, rows.values)
                np.save(file, rows.window)
            partial.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
        with self._lock:
            self._untrimmed_bytes += rows.values.nbytes
            if self._untrimmed_bytes > self._limit_bytes / TRIMS_PER_LIMIT:
                self._untrimmed_bytes = 0
                self.trim()


def _read(path: Path) -> Rows | None:
    try:
        with path.open("rb") as file:
            rows = Rows(np.load(file), np.load(file))
        os.utime(path)
    except (OSError, ValueError, EOFError):
        return None
    return rows
