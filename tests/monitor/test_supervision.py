"""The monitor as systemd sees it, and what it touches in its life."""

import json
import os
import re
import signal
import socket

import psutil
import soundfile

from tests.support.rigs import need_program
from tests.support.running_monitor import RunningMonitor, other_model, until, visit, voxbooth
from tests.support.virtual_microphone import DEVICE, RATE_HZ, VirtualMicrophone


def receive(systemd, wanted):
    while wanted not in (message := systemd.recv(4096).decode()):
        pass
    return message


def test_readiness_watchdog_status_and_reload(tmp_path, ram_path):
    config = tmp_path / "voxbooth.toml"
    config.write_text('[microphone]\ndevice = "not plugged in"\n')
    with (
        VirtualMicrophone() as microphone,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(str(microphone.folder / "notify"))
        systemd.settimeout(60)
        microphone.start_room_noise(90)
        env = microphone.env | {
            "NOTIFY_SOCKET": systemd.getsockname(),
            "WATCHDOG_USEC": "4000000",
            **{f"{name}_DIRECTORY": str(ram_path / name) for name in ("LOGS", "STATE", "RUNTIME")},
        }
        assert voxbooth("status", env=env).returncode == 3
        with RunningMonitor("--config", config, env=env) as monitor:
            receive(systemd, "READY=1")
            assert "not plugged in" in receive(systemd, "STATUS=Deaf.")
            receive(systemd, "WATCHDOG=1")

            config.write_text(f'microphone.device = "{DEVICE}"\nscreening.min_duration_s = 5\n')
            monitor.process.send_signal(signal.SIGHUP)
            receive(systemd, "RELOADING=1")
            receive(systemd, "READY=1")
            receive(systemd, f"STATUS=Listening to {DEVICE}")
            until(lambda: voxbooth("status", env=env).returncode == 0)

            config.write_text('microphone.device = "default"\nscreening.min_duraton_s = 1\n')
            monitor.process.send_signal(signal.SIGHUP)
            assert "min_duraton_s" in monitor.expect(event="fault", fault="settings")["message"]
            # The third try ends the visit, which after one would wait for its visitor.
            tries = visit(*["clear"] * 3, rate_hz=RATE_HZ, vowel_s=1.3)
            soundfile.write(tmp_path / "take.wav", tries, RATE_HZ)
            microphone.play(tmp_path / "take.wav")
            take = monitor.expect(type="phonation")
            assert (take["reason"], take["microphone"]) == ("too_short", DEVICE)

            monitor.expect(type="visit")
            until(lambda: "too_short" in voxbooth("status", env=env).stdout)
            result = voxbooth("status", "--json", env=env)
            status = json.loads(result.stdout)
            assert (result.returncode, status["hears"]) == (1, True)
            assert status["last_result"]["id"] == take["visit"]
            assert status["fault_counts"] == {"microphone": 1, "settings": 1}
            assert status["log_dir"] == str(ram_path / "LOGS")
        assert voxbooth("status", env=env).returncode == 3, "a killed monitor left its file"


def test_bad_settings_exit_with_the_status_that_is_not_restarted(env, tmp_path):
    config = tmp_path / "voxbooth.toml"
    other_model(tmp_path / "paper.onnx", purpose="research")
    for text, named in [
        ("[log]\nretention_days = 0", "log.retention_days"),
        ('screening.model = "paper.onnx"', "research model"),
    ]:
        config.write_text(text)
        result = voxbooth("monitor", "--config", config, env=env)
        assert result.returncode == 78
        assert named in result.stderr


def test_a_whole_life_opens_no_network_socket_and_writes_only_its_own_files(microphone, tmp_path):
    trace = tmp_path / "trace"
    strace = [need_program("strace"), "-f", "--seccomp-bpf", "-o", trace, "-e", "%file,socket"]
    env = microphone.env | {"PYTHONDONTWRITEBYTECODE": "1"}
    del env["ORT_DISABLE_TELEMETRY"]  # The monitor must see to that itself.
    soundfile.write(tmp_path / "take.wav", visit("clear", rate_hz=RATE_HZ), RATE_HZ)
    with RunningMonitor(env=env, prefix=strace) as monitor:
        process = psutil.Process(monitor.expect(event="start")["pid"])
        try:
            monitor.expect(event="listening")
            microphone.play(tmp_path / "take.wav")
            assert monitor.expect(type="phonation")["saved"]
            libraries = " ".join(mapped.path for mapped in process.memory_maps())
            limits = process.rlimit(psutil.RLIMIT_CORE)
        finally:
            process.terminate()
        assert monitor.wait() == 0

    calls = trace.read_text()
    assert set(re.findall(r"socket\((AF_\w+)", calls)) == {"AF_UNIX"}
    written = re.findall(r'open\w*\([^"]*"([^"]+)", [A-Z_|]*O_(?:WRONLY|RDWR|CREAT)', calls)
    ours = [f"{microphone.folder}/{name}/" for name in ("state/voxbooth/log", "voxbooth")]
    ours += [os.path.realpath(ours[0])]  # SQLite follows a symbolic link before it opens a file.
    # PortAudio probes every sound system, and JACK's and PulseAudio's libraries leave a mark.
    probes = ["/dev/null", "/dev/snd/", "/dev/dsp", "/dev/shm/jack_db-"]
    probes.append(f"{microphone.folder}/.config/pulse/")
    assert [path for path in written if not path.startswith((*ours, *probes))] == []
    assert any("phonations-" in path for path in written)
    assert limits == (0, 0), "a core file would hold audio"
    for unasked in ("aiohttp", "paho", "prometheus_client", "rich", "jinja2", "scipy"):
        assert f"/{unasked}/" not in calls
    assert "portaudio" not in libraries
