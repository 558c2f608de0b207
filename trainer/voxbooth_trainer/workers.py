"""Running independent steps side by side, with a progress bar for whoever is watching."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each job holds a fold's rows, so memory would otherwise grow with the machine's cores.
MAX_JOBS = 8


@dataclass(frozen=True)
class Workers:
    """Threads, since numpy and libsvm release the interpreter's lock and the rows are shared."""

    jobs: int = 1
    show_progress: bool = False

    @classmethod
    def for_terminal(cls) -> "Workers":
        return cls(min(joblib.cpu_count(), MAX_JOBS), show_progress=True)

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], description: str
    ) -> list[Result]:
        """Return each item's result, in order."""
        results = joblib.Parallel(self.jobs, backend="threading", return_as="generator")(
            joblib.delayed(step)(item) for item in items
        )
        if not self.show_progress:
            return list(results)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True)) as progress:
            return list(progress.track(results, len(items), description=description))


SERIAL = Workers()


def reproducible_arithmetic() -> threadpool_limits:
    """Hold BLAS to one thread: how it splits a sum, and so its rounding, depends on the count."""
    return threadpool_limits(1)
