"""The monitor on a virtual microphone, through real PortAudio."""

import json
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import soundfile

from tests.support.rigs import need_program
from tests.support.running_monitor import RunningMonitor, logged, until, visit, voxbooth
from tests.support.virtual_microphone import DEVICE, RATE_HZ, VirtualMicrophone


def wav(path, *voices, **options):
    soundfile.write(path, visit(*voices, rate_hz=RATE_HZ, **options), RATE_HZ)
    return path


def capture_child(monitor):
    return psutil.Process(monitor.process.pid).children()[0]


def freeze(monitor):
    monitor.process.send_signal(signal.SIGSTOP)
    time.sleep(4.5)  # The pipe holds three seconds.
    monitor.process.send_signal(signal.SIGCONT)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_played_file_gives_the_phonations_of_score(microphone, tmp_path):
    path = wav(tmp_path / "visit.wav", "clear", "hoarse")
    lines = voxbooth("score", "--json", path, env=microphone.env).stdout.splitlines()
    expected = [record for record in map(json.loads, lines) if record["type"] == "phonation"]
    assert [record["verdict"] for record in expected] == ["typical", "refer"]

    with RunningMonitor(env=microphone.env) as monitor:
        assert monitor.expect(event="listening")["microphone"] == "default"
        microphone.play(path)
        heard = [monitor.expect(type="phonation") for _ in expected]
        child = capture_child(monitor)
        assert monitor.stop(signal.SIGINT) == 0

    for live, scored in zip(heard, expected, strict=True):
        assert live["verdict"] == scored["verdict"]
        assert live["score"] == pytest.approx(scored["score"], abs=0.1)
        assert live["duration_s"] == pytest.approx(scored["duration_s"], abs=0.2)
        assert (live["saved"], live["microphone"]) == (True, "default")
    log = microphone.folder / "state/voxbooth/log"
    whole_log = [
        record
        for kind in ("visit", "action", "phonation", "window", "event")
        for record in logged(log, kind)
    ]
    assert sorted(whole_log, key=lambda record: record["seq"]) == monitor.records
    assert monitor.records[-1]["reason"] == "SIGINT"
    assert is_gone(child)


def test_a_microphone_that_is_absent_pulled_moved_and_stalled(tmp_path):
    long_vowel = wav(tmp_path / "long.wav", "clear", vowel_s=20)
    with (
        VirtualMicrophone(plugged=False) as microphone,
        RunningMonitor("--device", DEVICE, "--log-dir", tmp_path, env=microphone.env) as monitor,
    ):
        assert monitor.expect(event="fault", fault="microphone")["cause"] == "absent"
        microphone.plug()
        monitor.expect(event="recovery", fault="microphone")

        microphone.play(long_vowel)
        monitor.expect(type="window")
        microphone.unplug()
        monitor.expect(event="fault", fault="microphone")
        cut = monitor.expect(type="phonation")
        assert (cut["verdict"], cut["reason"], cut["score"]) == ("retry", "interrupted", None)

        # Others are back before ours, and must not be taken for it.
        microphone.name_devices("another", "default")
        microphone.plug()
        microphone.start_room_noise(60)
        parent = psutil.Process(monitor.process.pid)
        cpu_s = sum(parent.cpu_times()[:4])
        time.sleep(3)
        assert sum(parent.cpu_times()[:4]) - cpu_s < 1.5, "waiting is a busy loop"
        microphone.name_devices("another", "default", DEVICE)
        monitor.expect(event="recovery", fault="microphone")

        microphone.stall()
        assert monitor.expect(event="fault", fault="microphone")["cause"] == "stalled"
        microphone.resume()
        monitor.expect(event="recovery", fault="microphone")
        microphone.play(wav(tmp_path / "after.wav", "hoarse"))
        after = monitor.expect(type="phonation")
        assert after["verdict"] == "refer"
        assert after["start_s"] > cut["end_s"] + 5, "the stream's time runs on while it is deaf"
        assert monitor.stop() == 0

    events = [e["event"] for e in logged(tmp_path, "event") if e.get("fault") == "microphone"]
    assert events == ["fault", "recovery"] * 3
    assert {event["microphone"] for event in monitor.matching(event="listening")} == {DEVICE}


def test_zeros_and_overflow_are_faults_that_restart_nothing(microphone, tmp_path):
    with RunningMonitor("--device", DEVICE, env=microphone.env) as monitor:
        # As slow a start as a small board's, which must not count as an overflow.
        until(psutil.Process(monitor.process.pid).children)
        freeze(monitor)
        monitor.expect(event="fault", fault="muted")
        child = capture_child(monitor)
        until(lambda: "muted" in voxbooth("status", env=microphone.env).stdout)
        assert voxbooth("status", env=microphone.env).returncode == 2

        microphone.play(wav(tmp_path / "long.wav", "clear", vowel_s=30))
        monitor.expect(event="recovery", fault="muted")
        monitor.expect(type="window")
        freeze(monitor)
        assert monitor.expect(type="phonation")["reason"] == "interrupted"
        monitor.expect(event="fault", fault="overflow")
        monitor.expect(event="recovery", fault="overflow")

        assert capture_child(monitor) == child
        assert [event["fault"] for event in monitor.matching(event="fault")] == [
            "muted",
            "overflow",
        ]
        assert monitor.stop() == 0
    assert monitor.records[-1]["counters"]["overflows"] >= 1


def test_a_card_that_starts_slowly_is_heard_and_delivers_one_hop_at_a_time(microphone, tmp_path):
    source, library = Path(__file__).parents[1] / "support/slow_card.c", tmp_path / "slow_card.so"
    subprocess.run([need_program("gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    env = microphone.env | {"LD_PRELOAD": str(library), "PERIOD_FILE": str(tmp_path / "period")}
    with RunningMonitor("--device", DEVICE, env=env) as monitor:
        rate_hz = monitor.expect(event="listening")["rate_hz"]
        microphone.play(wav(tmp_path / "visit.wav", "clear"))
        until(lambda: monitor.matching(type="window") or monitor.matching(fault="microphone"))
        assert not monitor.matching(fault="microphone")
    assert int((tmp_path / "period").read_text()) == round(0.064 * rate_hz)


def test_the_capture_child_is_small_and_never_outlives_its_parent(microphone):
    with RunningMonitor(env=microphone.env) as monitor:
        monitor.expect(event="listening")
        child = capture_child(monitor)
        libraries = " ".join(mapped.path for mapped in child.memory_maps())
        assert "portaudio" in libraries
        assert "numpy" not in libraries
        assert "onnxruntime" not in libraries
        child.suspend()  # As if it hung in the driver.
        monitor.process.kill()
        until(lambda: is_gone(child), "the child's end")


def test_devices_lists_what_a_mistyped_name_is_answered_with(microphone, tmp_path):
    listed = voxbooth("devices", "--json", env=microphone.env).stdout.splitlines()
    assert {DEVICE, "default"} <= {json.loads(line)["name"] for line in listed}

    result = voxbooth("monitor", "--device", "vnic", "--log-dir", tmp_path, env=microphone.env)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "'vnic'" in line
    assert f"'{DEVICE}'" in line


@pytest.mark.parametrize(
    ("on_import", "message"),
    [
        ("raise OSError('PortAudio library not found')", "apt install libportaudio2"),
        ("import os; os.abort()", "signal 6"),
    ],
)
def test_a_portaudio_that_does_not_load_is_one_line(env, tmp_path, on_import, message):
    (tmp_path / "sounddevice.py").write_text(on_import)
    for command in ("devices", "monitor"):
        result = voxbooth(command, env=env | {"PYTHONPATH": str(tmp_path)})
        (line,) = result.stderr.splitlines()
        assert result.returncode == 1
        assert message in line
