"""The state-machine test of the visit, run for thousands of visits with a new seed.

python -m tests.benchmarks.many_visits [HALLS]
"""

import sys

from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.visit.test_any_order import SEEN, Hall

if __name__ == "__main__":
    long_run = settings(
        max_examples=int(sys.argv[1]) if sys.argv[1:] else 1500,
        stateful_step_count=60,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Hall, settings=long_run)
    print(f"{SEEN.total()} visits kept every rule, and each replay gave the live record.")
    print(f"By how they ended: {dict(SEEN.most_common())}")
