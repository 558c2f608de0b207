"""A run's feature rows, on disk because a corpus's spectra need not fit in memory."""

import tempfile
import threading
import weakref
from dataclasses import dataclass
from io import BufferedRandom

import numpy as np

from voxbooth.core.clock import Floats, Indices
from voxbooth.core.errors import VoxboothError
from voxbooth_trainer.cache import cache_folder


class RowStore:
    """Rows in a nameless file, which the system removes however the run ends."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._row_bytes = width * np.dtype(np.float32).itemsize
        self._count = 0
        self._lock = threading.Lock()
        self._file, self._folder = _scratch_file()
        weakref.finalize(self, self._file.raw.close)

    def append(self, values: Floats) -> Indices:
        """Store rows and return their slots."""
        with self._lock:
            try:
                self._file.seek(self._count * self._row_bytes)
                self._file.write(np.ascontiguousarray(values, np.float32).data)
                self._file.flush()
            except OSError as error:
                raise VoxboothError(
                    f"Cannot keep the features in {self._folder}: {error.strerror}. "
                    "Free some space, or set XDG_CACHE_HOME to a folder on a larger disk."
                ) from error
            self._count += len(values)
            return np.arange(self._count - len(values), self._count)

    def read(self, slots: Indices) -> Floats:
        values = np.empty((len(slots), self.width), np.float32)
        starts = np.flatnonzero(np.diff(slots, prepend=-2) != 1)
        with self._lock:
            for start, run in zip(starts, np.split(values, starts)[1:], strict=True):
                self._file.seek(int(slots[start]) * self._row_bytes)
                self._file.readinto(run.data)
        return values


@dataclass(frozen=True)
class StoredRows:
    """Some of a store's rows, read only when they are sliced."""

    store: RowStore
    slots: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.slots), self.store.width

    def __getitem__(self, rows: slice) -> Floats:
        return self.store.read(self.slots[rows])


def _scratch_file() -> tuple[BufferedRandom, str]:
    """Prefer the cache's disk, since the temporary folder is often held in memory."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_folder()), str(cache_folder())
    except OSError:
        return tempfile.TemporaryFile(), tempfile.gettempdir()
