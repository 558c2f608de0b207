"""A day of a busy booth, piped through the real monitor as fast as it reads.

    python -m tests.benchmarks.soak [--hours 24]

Fails unless memory grows under 5 MB after the first hour, open files and threads stay constant,
and the log holds every vowel and no other sound.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests.support.running_monitor import RunningMonitor, logged, private_env
from voxbooth.audio.synthetic import clear_voice, hoarse_voice, room_noise

RATE_HZ = 25_000
SLOT_S = 60
VOWEL_AT_S = 20
MAX_GROWTH_MB = 5
REST_S = 2


def minutes():
    """Return some different minutes of room noise, each with one vowel and a door's bang."""
    chance = np.random.default_rng(0)
    made = []
    for seed in range(12):
        minute = room_noise(SLOT_S, RATE_HZ, seed=seed)
        voice = (clear_voice, hoarse_voice)[seed % 2](chance.uniform(1.5, 6), RATE_HZ, seed=seed)
        minute[VOWEL_AT_S * RATE_HZ :][: len(voice)] += voice
        decay = np.exp(-np.arange(RATE_HZ) / (0.1 * RATE_HZ))
        minute[40 * RATE_HZ :][:RATE_HZ] += 0.1 * decay * chance.standard_normal(RATE_HZ)
        made.append(minute)
    return made


def usage(process):
    """Measure the booth at rest, as it is between visitors.

    The log's files are open only during a write. The 4 MB in which a take is judged are given back
    within a second of the clock, which here is many minutes of audio.
    """
    files = []
    for _ in range(20):
        files.append(process.num_fds())
        time.sleep(REST_S / 20)
    # Without the libraries' pages, which the kernel may drop and so hide a leak.
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6, min(files), process.num_threads()


def soak(hours, folder):
    sounds, by_hour = minutes(), []
    arguments = ["--input", "-", "--log-dir", folder / "log"]
    with RunningMonitor(*arguments, env=private_env(folder)) as monitor:
        process = psutil.Process(monitor.process.pid)
        for hour in range(hours):
            for minute in range(60):
                monitor.say(sounds[(60 * hour + minute) % len(sounds)])
            by_hour.append(usage(process))
            print("hour {:2}: {:.1f} MB, {} files, {} threads".format(hour + 1, *by_hour[-1]))
        cpu_s = sum(process.cpu_times()[:2])
        monitor.process.stdin.close()
        status = monitor.wait()
    memory_mb, files, threads = zip(*by_hour, strict=True)
    phonations = logged(folder / "log", "phonation")
    takes = [take for take in phonations if take["score"] is not None]
    slots = [round((take["start_s"] - VOWEL_AT_S) / SLOT_S, 1) for take in takes]
    growth_mb = max(memory_mb) - memory_mb[0]
    log_mb = sum(path.stat().st_size for path in (folder / "log").iterdir()) / 1e6
    print(f"{cpu_s:.0f} s of CPU, {log_mb:.1f} MB of log")
    return {
        f"memory grew {growth_mb:.1f} MB after the first hour": growth_mb < MAX_GROWTH_MB,
        f"open files {set(files)}, threads {set(threads)}": len({*files}) == len({*threads}) == 1,
        f"{len(takes)} of {60 * hours} vowels are logged": slots == list(range(60 * hours)),
        f"the room and the door made {len(phonations) - len(takes)} records": phonations == takes,
        f"exit status {status}": status == 0,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    with tempfile.TemporaryDirectory() as folder:
        checks = soak(parser.parse_args().hours, Path(folder))
    for finding, passed in checks.items():
        print(f"{'ok' if passed else 'FAILED':7}{finding}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
