"""The live service on the virtual microphone, through real PortAudio.

    python -m tests.benchmarks.live [--seconds 40] [--json FILE]

Needs pulseaudio, openSMILE, and VOXBOOTH_DATA for the real vowels. Run it on an idle machine.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import opensmile
import psutil
import soundfile
import soxr

from tests.support.running_monitor import RunningMonitor, until
from tests.support.virtual_microphone import DEVICE, RATE_HZ, VirtualMicrophone
from voxbooth.audio.capture.child import BLOCK_S, LATENCY_S
from voxbooth.audio.files.opening import read_audio
from voxbooth.core.clock import WINDOW_S
from voxbooth.monitor.listening import RETRY_S

PAUSE_S = 0.5  # Just long enough to end a phonation.
STARTS = 5
HELD_BACK_S = 0.5  # A take's first windows wait until it is plainly a vowel.
BARE_CAPTURE = f"""
import sounddevice
rate = sounddevice.query_devices("{DEVICE}")["default_samplerate"]
frames = round({BLOCK_S} * rate)
with sounddevice.RawInputStream(rate, frames, "{DEVICE}", 2, "float32", {LATENCY_S}) as stream:
    while True:
        stream.read(frames)
"""


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_s(pid):
    """From the scheduler's nanosecond counts: the usual ticks are too coarse for a quiet room."""
    threads = [path for p in family(pid) for path in Path(f"/proc/{p.pid}/task").iterdir()]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def pss_mb(pid):
    """Return the PSS, but with Python and its packages counted as the service's alone.

    The kernel's own figure shares those with this benchmark, which a booth does not run.
    """
    total, packages = 0, {}
    for process in family(pid):
        for mapped in process.memory_maps():
            if "python" in mapped.path.lower():
                total += mapped.anonymous
                clean = mapped.rss - mapped.anonymous
                packages[mapped.path] = max(packages.get(mapped.path, 0), clean)
            else:
                total += mapped.pss
    return (total + sum(packages.values())) / 1e6


def real_vowels(seconds):
    """Return SVD vowels of both classes, one after another, and where each of them ends."""
    folder = Path(os.environ["VOXBOOTH_DATA"]) / "svd"
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    pause = np.zeros(round(PAUSE_S * RATE_HZ), np.float32)
    parts, ends_s = [pause], []
    for index in np.random.default_rng(0).permutation(len(rows)):
        samples, rate_hz = read_audio(folder / rows[index]["file"])
        if len(samples) >= 1.5 * rate_hz:
            parts.append(soxr.resample(0.3 * samples / np.abs(samples).max(), rate_hz, RATE_HZ))
            ends_s.append(sum(map(len, parts)) / RATE_HZ)
            parts.append(pause)
            if ends_s[-1] >= seconds:
                break
    return np.concatenate(parts), ends_s


def opensmile_share(samples):
    smile = opensmile.Smile(
        opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
    )
    smile.process_signal(samples[:RATE_HZ], RATE_HZ)
    began_s = time.process_time()
    smile.process_signal(samples, RATE_HZ)
    return (time.process_time() - began_s) / (len(samples) / RATE_HZ)


def arrived_monotonic_s(record):
    """A record's `time` is when the block that completed it reached the capture child."""
    return datetime.fromisoformat(record["time"]).timestamp() - (time.time() - time.monotonic())


def start_to_listening(microphone):
    times_s = []
    for _ in range(1 + STARTS):
        began_s = time.monotonic()
        with RunningMonitor("--device", DEVICE, env=microphone.env) as monitor:
            times_s.append(monitor.seen_s[monitor.expect(event="listening")["seq"]] - began_s)
    return {"start_to_listening_s": np.median(times_s[1:]), "slowest_start_s": max(times_s[1:])}


def quiet_room(microphone, monitor, seconds):
    command = [sys.executable, "-c", BARE_CAPTURE]
    with subprocess.Popen(command, env=microphone.env) as bare:
        time.sleep(5)
        pids = monitor.process.pid, bare.pid
        before_s = np.array([cpu_s(pid) for pid in pids])
        time.sleep(seconds)
        ours, theirs = (np.array([cpu_s(pid) for pid in pids]) - before_s) / seconds
        assert bare.poll() is None, "the bare capture has failed"
        bare.kill()
    return {
        "quiet_cpu_percent": 100 * ours,
        "bare_capture_cpu_percent": 100 * theirs,
        "quiet_over_bare": ours / theirs,
    }


def vowels(microphone, monitor, seconds):
    samples, ends_s = real_vowels(seconds)
    soundfile.write(microphone.folder / "vowels.wav", samples, RATE_HZ)
    first, before_s = len(monitor.records), cpu_s(monitor.process.pid)
    microphone.play(microphone.folder / "vowels.wav").wait()
    time.sleep(1)
    used_s = cpu_s(monitor.process.pid) - before_s
    # The second of quiet at the end is charged to the vowels.
    ours, theirs = used_s / (len(samples) / RATE_HZ), opensmile_share(samples)
    return {
        "vowels_played": len(ends_s),
        "phonations": len(monitor.matching(first, type="phonation")),
        "vowel_cpu_percent": 100 * ours,
        "opensmile_cpu_percent": 100 * theirs,
        "vowel_over_opensmile": ours / theirs,
    }


def latencies(microphone, monitor):
    """Play the vowels again without the sound server's bursts, which a card does not have."""
    first = len(monitor.records)
    microphone.deliver_evenly()
    microphone.play(microphone.folder / "vowels.wav").wait()
    time.sleep(1)
    windows, takes = (monitor.matching(first, type=kind) for kind in ("window", "phonation"))
    assert takes, "nothing was heard"
    latencies_ms = [1e3 * (monitor.seen_s[w["seq"]] - arrived_monotonic_s(w)) for w in windows]
    origin_s = stream_origin_s(monitor)
    settled = [
        window
        for window in windows
        if any(take["start_s"] + HELD_BACK_S < window["t_s"] < take["end_s"] for take in takes)
    ]
    delays_ms = [
        1e3 * (monitor.seen_s[w["seq"]] - origin_s - w["t_s"] - WINDOW_S / 2) for w in settled
    ]
    verdicts_s = [monitor.seen_s[take["seq"]] - origin_s - take["end_s"] for take in takes]
    return {
        "sound_to_window_median_ms": np.median(delays_ms),
        "sound_to_window_p99_ms": np.percentile(delays_ms, 99),
        "block_to_window_median_ms": np.median(latencies_ms),
        "block_to_window_p99_ms": np.percentile(latencies_ms, 99),
        "end_to_verdict_median_s": np.median(verdicts_s),
        "end_to_verdict_slowest_s": max(verdicts_s),
    }


def stream_origin_s(monitor):
    """Return when stream time 0 was, by the block that came soonest after its sound.

    The wait for a block to fill, and for its delivery, thus counts as our delay.
    """
    ends_s = [
        (arrived_monotonic_s(window), np.ceil((window["t_s"] + WINDOW_S / 2) / BLOCK_S) * BLOCK_S)
        for window in monitor.matching(type="window")
    ]
    return min(arrived_s - end_s for arrived_s, end_s in ends_s)


def return_to_listening(microphone, monitor):
    """Plug the microphone in again at moments spread over the monitor's retry interval."""
    times_s = []
    for absent_s in np.linspace(1.5, 1.5 + RETRY_S, 4):
        microphone.unplug()
        monitor.expect(event="fault", fault="microphone")
        time.sleep(absent_s)
        microphone.plug()
        began_s = time.monotonic()
        microphone.start_room_noise(20)
        times_s.append(monitor.seen_s[monitor.expect(event="listening")["seq"]] - began_s)
    return {"return_to_listening_slowest_s": max(times_s)}


def measure(seconds):
    with VirtualMicrophone() as microphone:
        microphone.start_room_noise(4 * seconds + 120)
        # An installed package has its bytecode; a checkout may not. The first start writes it.
        microphone.env.pop("PYTHONDONTWRITEBYTECODE", None)
        microphone.env["PYTHONPYCACHEPREFIX"] = str(microphone.folder / "bytecode")
        figures = start_to_listening(microphone)
        with RunningMonitor("--device", DEVICE, env=microphone.env) as monitor:
            until(lambda: monitor.matching(event="listening"))
            figures |= quiet_room(microphone, monitor, seconds)
            figures |= vowels(microphone, monitor, seconds)
            figures |= latencies(microphone, monitor)
            figures["pss_mb"] = pss_mb(monitor.process.pid)
            pss = [process.memory_full_info().pss for process in family(monitor.process.pid)]
            figures["pss_beside_benchmark_mb"] = sum(pss) / 1e6
            figures["faults"] = len(monitor.matching(event="fault"))
            figures |= return_to_listening(microphone, monitor)
    return {name: round(float(value), 3) for name, value in figures.items()}


TARGETS = {
    "start_to_listening_s": 1,
    "quiet_over_bare": 3,
    "vowel_over_opensmile": 0.5,
    "sound_to_window_p99_ms": 1e3 * BLOCK_S + 20,
    "block_to_window_p99_ms": 10,
    "end_to_verdict_slowest_s": 0.7,
    "pss_mb": 90,
    "return_to_listening_slowest_s": 5,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=40, help="of quiet, and of vowels")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    figures = measure(arguments.seconds)
    for name, value in figures.items():
        target = TARGETS.get(name)
        verdict = f"at most {target}: {'met' if value <= target else 'MISSED'}" if target else ""
        print(f"{name:31}{value:9g}  {verdict}")
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
