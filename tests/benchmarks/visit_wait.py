"""How long a visitor waits, from their last sound to the change of the page in Chromium.

    python -m tests.benchmarks.visit_wait [--visits 8]

Needs pulseaudio, chromium, and VOXBOOTH_DATA. Each PVQD speaker holds a vowel and reads the prompt.
"""

import argparse
import os
import shutil
import subprocess
import threading
import time
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from tests.support.readers import VOICE_DBFS, prompted_readers
from tests.support.running_monitor import RATE_HZ, RunningMonitor
from tests.support.staged_booth import free_port
from tests.support.virtual_microphone import DEVICE, VirtualMicrophone
from tests.support.web_client import metric

WATCH = """() => new MutationObserver(() => {
    const screen = document.body.dataset.screen;
    if (screen !== window.last?.screen) window.last = { screen, unix_s: Date.now() / 1000 };
}).observe(document.body, { attributes: true, attributeFilter: ["data-screen"] })"""
SOUNDING = 32768 * 10 ** ((VOICE_DBFS - 25) / 20)


class Ear(threading.Thread):
    """Notes when the microphone last had a voice, whatever the monitor makes of it."""

    def __init__(self, microphone):
        super().__init__(daemon=True)
        command = ["parec", "-d", "mic.monitor", "--latency-msec=10", "--raw", "--channels=1"]
        self.process = subprocess.Popen(command, env=microphone.env, stdout=subprocess.PIPE)
        self.heard_s = 0.0

    def run(self):
        while block := self.process.stdout.read(960):
            if np.frombuffer(block, "<i2").std() > SOUNDING:
                self.heard_s = time.time()


def wait_after(sound, screens, microphone, page, ear):
    soundfile.write(microphone.folder / "take.wav", sound, RATE_HZ)
    microphone.play(microphone.folder / "take.wav").wait()
    page.wait_for_function("(screens) => screens.includes(window.last?.screen)", arg=screens)
    return page.evaluate("last.unix_s") - ear.heard_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=8)
    table = Path(os.environ["VOXBOOTH_DATA"]) / "pvqd/visits.csv"
    people = list(islice(prompted_readers(table, every=13), parser.parse_args().visits))
    port, waits = free_port(), {"vowel": [], "sentence": []}
    with VirtualMicrophone() as microphone, sync_playwright() as playwright:
        microphone.start_room_noise(600)
        ear = Ear(microphone)
        ear.start()
        options = "--device", DEVICE, "--listen", port, "--tasks", "vowel,sentence"
        with RunningMonitor(*options, env=microphone.env) as monitor:
            monitor.expect(event="listening")
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{port}")
            page.evaluate(WATCH)
            for person in people:
                page.wait_for_selector("[data-screen=waiting]")
                rig = microphone, page, ear
                waits["vowel"].append(wait_after(person.vowel, ["sentence", "retry"], *rig))
                if page.evaluate("last.screen") == "sentence":
                    waits["sentence"].append(
                        wait_after(person.sentence, ["typical", "refer"], *rig)
                    )
                page.dispatch_event("#done", "click")
            for name in ("overflows", "windows_dropped", "sentences_asked", "sentences_answered"):
                print(f"{name}: {metric(port, f'voxbooth_{name}_total'):.0f}")
        ear.process.kill()
    for task, each in waits.items():
        print(f"After the {task}: median {np.median(each):.2f} s, of", np.round(sorted(each), 2))


if __name__ == "__main__":
    main()
