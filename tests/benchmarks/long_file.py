"""Memory and CPU time of `voxbooth score` on a file of one minute and one of ten hours."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from voxbooth.audio.synthetic import clear_voice, room_noise

RATE_HZ = 16_000


def measure(minutes, path):
    minute = np.concatenate(
        [room_noise(28, RATE_HZ), clear_voice(3, RATE_HZ), room_noise(29, RATE_HZ, seed=1)]
    )
    with soundfile.SoundFile(path, "w", RATE_HZ, 1) as file:
        for _ in range(minutes):
            file.write(minute)
    command = [sys.executable, "-m", "voxbooth", "score", "--json", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        recording = json.loads(process.stdout.readlines()[-1])
        usage = os.wait4(process.pid, 0)[2]
    print(
        f"{minutes:4d} min: {recording['phonations']} vowels scored, "
        f"{usage.ru_maxrss / 1024:.0f} MB at most, {usage.ru_utime + usage.ru_stime:.1f} s of CPU"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (1, 600):
            measure(minutes, Path(folder) / "long.wav")
