"""The real monitor on a disk that fills, turns read-only, or loses its process."""

import json
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import soundfile

from tests.support.rigs import missing, need_program
from tests.support.running_monitor import RATE_HZ, RunningMonitor, logged, visit
from voxbooth.core.records import Action, Phonation, Visit, Window
from voxbooth.store.reader import LogReader


@pytest.fixture
def unshare():
    command = [need_program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        missing("user namespaces, to mount a small disk")
    return command


def beside(monitor, *command):
    inside = ["nsenter", f"--target={monitor.process.pid}", "--user", "--mount"]
    subprocess.run([*inside, "--preserve-credentials", *command], check=True)


@pytest.mark.parametrize("within", ["log", "."])
def test_takes_are_held_while_the_logs_volume_is_unmounted(unshare, env, tmp_path, within):
    volume, point = tmp_path / "volume", tmp_path / "mount point"
    volume.mkdir()
    point.mkdir()
    mount = [*unshare, "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', volume, point]
    arguments = ["--input", "-", "--log-dir", point / within]
    with RunningMonitor(*arguments, env=env, prefix=mount) as monitor:
        monitor.say(visit("clear"))
        before = monitor.expect(type="visit")
        beside(monitor, "umount", "--lazy", point)
        monitor.say(visit("hoarse"))
        during = monitor.expect(type="visit")
        assert (before["saved"], during["saved"]) == (True, False)
        beside(monitor, "mount", "--bind", volume, point)
        monitor.expect(event="recovery", fault="log")
        assert monitor.stop() == 0
    assert "not mounted" in monitor.matching(event="fault", fault="log")[0]["message"]
    assert [each["id"] for each in logged(volume / within, "visit")] == [before["id"], during["id"]]
    assert list(point.iterdir()) == []


def test_a_full_then_read_only_disk_stops_no_scoring_and_loses_no_take(
    unshare, microphone, tmp_path
):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["sh", "-c", 'mount -t tmpfs -o size=256k small "$0" && exec "$@"', disk]
    soundfile.write(tmp_path / "take.wav", visit("clear"), RATE_HZ)
    microphone.start_room_noise()
    arguments = ["--log-dir", disk]
    with RunningMonitor(*arguments, env=microphone.env, prefix=[*unshare, *mount]) as monitor:
        pid = monitor.process.pid
        seen_from_here = Path(f"/proc/{pid}/root{disk}")

        def remount(how):
            beside(monitor, "mount", "-o", f"remount,{how}", "small", disk)

        def take():
            microphone.play(tmp_path / "take.wav")
            spoken = monitor.expect(type="phonation")
            assert monitor.expect(type="visit")["saved"] == spoken["saved"]
            return spoken

        monitor.expect(event="listening")
        with suppress(OSError):
            (seen_from_here / "filler").write_bytes(bytes(2**20))
        on_full = [take(), take()]
        (seen_from_here / "filler").unlink()
        monitor.expect(event="recovery", fault="log")
        between = take()
        remount("ro")
        on_read_only = take()
        remount("rw")
        monitor.expect(event="recovery", fault="log")

        shown = [*on_full, between, on_read_only]
        assert [take["saved"] for take in shown] == [False, False, True, False]
        reader = LogReader(seen_from_here)
        assert logged(seen_from_here, "phonation") == [take | {"saved": True} for take in shown]
        assert logged(seen_from_here, "window") == monitor.matching(type="window")
        assert [len(list(reader.records(kind))) for kind in (Phonation, Visit)] == [4, 4]
        assert list(reader.records(Window))
        for path in seen_from_here.glob("*.jsonl"):
            assert all(map(json.loads, path.read_bytes().splitlines()))
        full, read_only = monitor.matching(event="fault", fault="log")
        assert "No space left" in full["message"]
        assert "Read-only" in read_only["message"]
        assert monitor.stop() == 0


def test_takes_that_never_reach_the_disk_fail_the_run_and_leave_no_half_line(env, tmp_path):
    with RunningMonitor("--input", "-", "--log-dir", tmp_path, env=env) as monitor:
        monitor.say(visit("clear"))
        saved = monitor.expect(type="phonation")
        monitor.expect(type="visit")
        (file,) = tmp_path.glob("phonations-*")
        content = file.read_bytes()
        resource.prlimit(monitor.process.pid, resource.RLIMIT_FSIZE, (len(content) + 50,) * 2)
        monitor.say(visit("hoarse"))
        assert monitor.expect(type="phonation")["saved"] is False
        assert monitor.stop() == 1
    assert file.read_bytes() == content
    assert logged(tmp_path, "phonation") == [saved]


def test_no_result_shown_as_saved_is_lost_to_200_kills(env, tmp_path, ram_path):
    soundfile.write(tmp_path / "takes.wav", visit(*["clear"] * 40, vowel_s=1.3), RATE_HZ)
    killer = [sys.executable, "-m", "tests.support.kill_monitors", "200"]
    arguments = ["--json", "--input", tmp_path / "takes.wav", "--log-dir", ram_path]
    output = subprocess.run([*killer, *arguments], env=env, stdout=subprocess.PIPE, check=True)
    shown = [json.loads(line) for line in output.stdout.splitlines()]
    saved = [record for record in shown if record.get("saved")]

    assert len({record["run"] for record in shown}) == 200
    assert len({record["run"] for record in saved}) >= 100
    reader = LogReader(ram_path)
    in_log = [record.id for kind in (Action, Phonation, Visit) for record in reader.records(kind)]
    assert {record["id"] for record in saved} <= set(in_log)
    assert len(in_log) == len(set(in_log))
