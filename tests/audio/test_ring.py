import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxbooth.audio.ring import RingBuffer

CAPACITY = 16


@given(st.lists(st.integers(0, CAPACITY), min_size=10, max_size=60))
def test_the_latest_samples_are_always_there_by_their_place_in_the_stream(sizes):
    ring, total = RingBuffer(CAPACITY), 0
    for size in sizes:
        ring.write(np.arange(total, total + size, dtype=np.float32))
        total += size
        oldest = max(0, total - CAPACITY)
        assert ring.written == total
        assert ring.span(oldest, total).tolist() == list(range(oldest, total))


@pytest.mark.parametrize(("start", "stop"), [(0, 10), (95, 101), (98, 97)])
def test_samples_that_are_gone_or_yet_to_come_are_refused(start, stop):
    ring = RingBuffer(CAPACITY)
    for _ in range(10):
        ring.write(np.ones(10, np.float32))
    with pytest.raises(IndexError):
        ring.span(start, stop)
