"""Names for the arrays that the trainer passes around."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

# One megabyte, which stays in the processor's cache.
CHUNK_VALUES = 2**18


class RowSource(Protocol):
    """A matrix that is read a slice of rows at a time: an array, or rows that stay on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> Reals: ...


def chunks(source: RowSource) -> Iterator[Reals]:
    """Yield all rows, a few at a time."""
    count, width = source.shape
    step = max(1, CHUNK_VALUES // width)
    for first in range(0, count, step):
        yield source[first : first + step]
