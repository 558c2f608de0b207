"""`python -m tests.benchmarks.kills`: kill each command at every write that it asks of the kernel.

It needs strace. After each kill, the log must be as it was before the command or after it.
"""

import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from tests.support.crashes import COMMANDS, Trial

CALLS = ("write", "pwrite64", "ftruncate", "rename", "unlink", "utimensat", "fchmod", "fsync")


def is_killed(trial, call, number):
    command = [sys.executable, "-m", "voxbooth", *trial.arguments, "--log-dir", trial.folder]
    injection = ["-e", f"trace=?{call}", "-e", f"inject=?{call}:signal=KILL:when={number}"]
    status = subprocess.run(["strace", *injection, *command], capture_output=True).returncode
    assert status in (0, -9, 137)
    return status != 0


def main():
    for name in sys.argv[1:] or COMMANDS:
        with tempfile.TemporaryDirectory() as scratch:
            trial, effects = Trial(Path(scratch), name), []
            for call in CALLS:
                for number in count(1):
                    trial.reset()
                    if not is_killed(trial, call, number):
                        break
                    effects.append(trial.check())
            print(
                f"{name}: {len(effects)} kills, {sum(effects)} after it took effect, none harmful"
            )


if __name__ == "__main__":
    main()
