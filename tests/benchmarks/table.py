"""CPU time of `voxbooth score --csv` against `--json`, on a folder of real recordings.

python -m tests.benchmarks.table [FILES]    # 1,000 unless given; needs VOXBOOTH_DATA
"""

import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

ROUNDS = 2


def cpu_s(option, folder, lines):
    command = [sys.executable, "-m", "voxbooth", "score", option, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert len(process.stdout.readlines()) >= lines
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    vowels = sorted(Path(os.environ["VOXBOOTH_DATA"], "svd", "a").resolve().glob("*.flac"))
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(islice(cycle(vowels), count)):
            Path(folder, f"{number}.flac").symlink_to(path)
        rounds = [[cpu_s(at, folder, count) for at in ("--json", "--csv")] for _ in range(ROUNDS)]
    json_s, csv_s = map(min, zip(*rounds, strict=True))
    print(f"{count} files: --json {json_s:.2f} s, --csv {csv_s:.2f} s, ratio {csv_s / json_s:.2f}")


if __name__ == "__main__":
    main()
