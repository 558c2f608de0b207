"""The whole path beside openSMILE, Praat and the paper's spectrum: `make bench`.

One thread each, in one run, on the same vowels at 48 kHz. They are PVQD's if VOXBOOTH_DATA is set,
and synthetic if not. voxbooth also has to listen to the pauses between them, and is charged for it.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import opensmile
import parselmouth
import soundfile
import soxr
from threadpoolctl import threadpool_limits

from tests.benchmarks.stages import STAGES, by_stage, kernel_floor_s
from tests.support.paper_spectrum import paper_spectrum
from tests.support.praat_voice import praats_cpps
from tests.support.scenes import real_sounds
from voxbooth.audio.resample import resample
from voxbooth.audio.synthetic import clear_voice, hoarse_voice, room_noise
from voxbooth.core.clock import HOP, HOP_S, WINDOW
from voxbooth.features.strides import overlapping

RATE_HZ = 48_000
VOWELS = 20
PAUSE_S = 0.7
ROUNDS = 3
BLOCKS_S = (2.0, HOP_S)
OURS = "voxbooth monitor --input"
TARGETS = {"openSMILE eGeMAPS descriptors": 1 / 3, "Praat CPPS": 1 / 10}


def vowels():
    if not (data := os.environ.get("VOXBOOTH_DATA")):
        print("VOXBOOTH_DATA is not set, so these vowels are synthetic.")
        return [clear_voice(3, RATE_HZ), hoarse_voice(3, RATE_HZ)] * (VOWELS // 2)
    found = real_sounds(Path(data) / "pvqd" / "manifest.csv", every=3)
    long = [soxr.resample(x, rate, RATE_HZ) for _, x, rate in found if len(x) >= 2.5 * rate]
    return [0.5 * vowel / np.abs(vowel).max() for vowel in long[:VOWELS]]


def monitor(samples, folder):
    """Return the CPU seconds, peak megabytes and verdicts of `monitor --input`, with its log."""
    soundfile.write(folder / "input.wav", samples, RATE_HZ)
    command = [sys.executable, "-m", "voxbooth", "monitor", "--json", "--input", "input.wav"]
    with (folder / "records").open("wb") as records:
        process = subprocess.Popen([*command, "--log-dir", "log"], cwd=folder, stdout=records)
    # The kernel's own peak for a child includes its parent's.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(OSError, TypeError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_mb = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000
        time.sleep(0.02)
    _, exit_status, usage = ended
    assert exit_status == 0
    verdicts = len(re.findall('"verdict":"(?:typical|refer)"', (folder / "records").read_text()))
    return usage.ru_utime + usage.ru_stime, peak_mb, verdicts


def references(signal):
    """Return the CPU seconds of each yardstick."""
    smile = opensmile.Smile(
        opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
    )
    smile.process_signal(signal[:RATE_HZ], RATE_HZ)

    def paper():
        for segment in overlapping(resample(signal, RATE_HZ), WINDOW, HOP):
            paper_spectrum(segment)

    jobs = {
        "openSMILE eGeMAPS descriptors": lambda: smile.process_signal(signal, RATE_HZ),
        "Praat CPPS": lambda: praats_cpps(parselmouth.Sound(signal.astype(float), RATE_HZ)),
        "The paper's spectrum in plain NumPy": paper,
    }
    used_s = {}
    for name, job in jobs.items():
        began_s = time.process_time()
        job()
        used_s[name] = time.process_time() - began_s
    return used_s


def one_round(voices, stream, folder):
    """Return CPU seconds for one pass through the vowels, by name. Starting is left out."""
    start_s, *_ = monitor(stream[:4800], folder)
    used_s = {}
    for times in (2, 20):
        cpu_s, peak_mb, verdicts = monitor(np.tile(stream, times), folder)
        print(
            f"{times:3} times over: {cpu_s - start_s:5.2f} s, {peak_mb:.0f} MB, {verdicts} verdicts"
        )
        used_s[OURS] = (cpu_s - start_s) / times
    for block_s in BLOCKS_S:
        stages = by_stage(stream, RATE_HZ, block_s)
        used_s |= {(name, block_s): seconds for name, seconds in stages.items()}
        used_s["The pipeline", block_s] = sum(stages.values())
    return used_s | references(np.concatenate(voices))


def main():
    voices = vowels()
    hops = sum(map(len, voices)) / RATE_HZ / HOP_S
    stream = np.concatenate([np.pad(vowel, (round(PAUSE_S * RATE_HZ), 0)) for vowel in voices])
    stream = np.float32(stream + room_noise(len(stream) / RATE_HZ, RATE_HZ))
    print(f"{len(voices)} vowels, {hops * HOP_S:.0f} s")
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [one_round(voices, stream, Path(scratch)) for _ in range(ROUNDS)]
    # A shared machine's speed comes and goes, so everything gets its best round.
    hop_us = {name: 1e6 * min(used_s[name] for used_s in rounds) / hops for name in rounds[0]}

    print(f"\n{'':38}{'ms a second':>12}{'µs a hop':>12}{'ours over it':>14}")
    for name in filter(lambda name: isinstance(name, str), hop_us):
        ratio, target = hop_us[OURS] / hop_us[name], TARGETS.get(name)
        verdict = target and f"at most {target:.2f}: {'met' if ratio <= target else 'MISSED'}"
        figures = f"{hop_us[name] / HOP_S / 1e3:12.1f}{hop_us[name]:12.0f}{ratio:14.3f}"
        print(f"{name:38}{figures}", verdict or "")

    print(f"\n{'µs for each hop of vowel':38}{'in batches':>12}{'hop by hop':>12}")
    for name in (*STAGES, "The pipeline"):
        print(f"{name:38}" + "".join(f"{hop_us[name, block_s]:12.0f}" for block_s in BLOCKS_S))
    rest_us = hop_us[OURS] - hop_us["The pipeline", BLOCKS_S[0]]
    print(f"{'File, records and log: the remainder':38}{rest_us:12.0f}")
    print(f"{'Floor: FFTs and matrix products alone':38}{1e6 * kernel_floor_s():12.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
