"""What fifty viewers, twenty of whom never read, cost a live booth over 13 s of vowels."""

import time

import psutil
import soundfile

from tests.support.crowd import Crowd
from tests.support.running_monitor import RATE_HZ, RunningMonitor, visit
from tests.support.staged_booth import free_port
from tests.support.virtual_microphone import DEVICE, VirtualMicrophone
from tests.support.web_client import metric, staff_link

TAKES_A_ROUND = 4


def play_round(name, microphone, monitor, port):
    process = psutil.Process(monitor.process.pid)
    earlier, began_s, cpu_s = len(monitor.records), time.monotonic(), sum(process.cpu_times()[:2])
    microphone.play(microphone.folder / "voices.wav").wait()
    share = (sum(process.cpu_times()[:2]) - cpu_s) / (time.monotonic() - began_s)
    takes = monitor.matching(earlier, type="phonation", reason=None)
    print(
        f"{name:11}{len(takes):2} of {TAKES_A_ROUND} answered,"
        f"{len(monitor.matching(earlier, type='window')):4} windows,"
        f"{metric(port, 'voxbooth_windows_dropped_total'):2.0f} dropped,"
        f"{metric(port, 'voxbooth_overflows_total'):2.0f} overflows,"
        f"{process.memory_info().rss / 1e6:6.1f} MB,{share:6.1%} of a core"
    )


def main():
    port = free_port()
    with VirtualMicrophone() as microphone:
        voices = visit(*["clear", "hoarse"] * (TAKES_A_ROUND // 2), vowel_s=2)
        soundfile.write(microphone.folder / "voices.wav", voices, RATE_HZ)
        microphone.start_room_noise(300)
        options = ("--device", DEVICE, "--listen", port, "--tasks", "vowel")
        with RunningMonitor(*options, env=microphone.env) as monitor:
            monitor.expect(event="listening")
            play_round("no viewers", microphone, monitor, port)
            with Crowd(port, staff_link(microphone.env)):
                play_round("50 viewers", microphone, monitor, port)


if __name__ == "__main__":
    main()
