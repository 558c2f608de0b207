"""Doing one job for many items on all of the machine's cores."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from voxbooth.core.errors import VoxboothError
from voxbooth.system.orphans import end_with_parent

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH = 4
_BATCHES_AHEAD = 3
"""For each worker. More would only hold results in memory while they wait for their turn."""
_NICENESS = 5
"""Workers run at this lower priority, since a booth may be listening on the same board."""

_inherited: list[Callable[[Any], Any]] = []


def workers_for(items: int) -> int:
    """Return how many workers to start for so many items. Each needs enough to repay its start."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return min(cores, items // (2 * BATCH))


def in_parallel(
    job: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Yield the results in order. The workers are forked, so they share what `job` has loaded."""
    # Imported here because most runs have one file, and start sooner without them.
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _begin, (job, os.getpid()))
    waiting: deque[Future[list[Result]]] = deque()
    try:
        for start in range(0, len(items), BATCH):
            waiting.append(pool.submit(_work, items[start : start + BATCH]))
            if len(waiting) > workers * _BATCHES_AHEAD:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenExecutor as error:
        raise VoxboothError(
            "A worker was killed, most likely for lack of memory. "
            "Run the command on one core, with `taskset -c 0` before it."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(job: Callable[[Any], Any], parent_pid: int) -> None:
    _inherited.append(job)
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C ends it at once, and the parent explains.
    end_with_parent(parent_pid)


def _work(batch: Sequence[Any]) -> list[Any]:
    return [_inherited[0](item) for item in batch]
