import signal
import subprocess

from tests.support.running_monitor import (
    VOXBOOTH,
    RunningMonitor,
    logged,
    pcm,
    private_env,
    until,
    visit,
    wav_header,
)
from tests.support.staged_booth import free_port
from voxbooth.core.records import Visit
from voxbooth.outputs.mqtt.bookmark import Bookmark


def test_restarts_of_the_broker_and_the_monitor_lose_no_phonation(broker, tmp_path):
    config = tmp_path / "voxbooth.toml"
    config.write_text(f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n')
    options = ("--input", "-", "--config", config, "--log-dir", tmp_path / "log")

    def take(monitor):
        monitor.say(visit("clear"))
        return monitor.expect(type="visit")["takes"][0]

    def arrives(phonation_id):
        until(lambda: phonation_id in broker.phonation_ids(), "the broker to have the phonation")

    broker.start()
    with RunningMonitor(*options, env=private_env(tmp_path)) as monitor:
        arrives(take(monitor))
        broker.stop()
        monitor.expect(event="fault", fault="mqtt")
        while_down = take(monitor)
        broker.start()
        arrives(while_down)
        monitor.expect(event="recovery", fault="mqtt")
        broker.stop()
        before_kill = take(monitor)
        monitor.stop(signal.SIGKILL)

    with RunningMonitor(*options, env=private_env(tmp_path)) as monitor:
        take(monitor)
        broker.start()
        arrives(before_kill)
        arrives(take(monitor))
        until(lambda: len({each["id"] for each in broker.visits()}) == 5)
        assert broker.payloads("status")[-1] == b"online"
        monitor.stop(signal.SIGKILL)
        until(lambda: broker.payloads("status")[-1] == b"offline", "the last will")

    ids = [record["id"] for record in logged(tmp_path / "log", "phonation")]
    assert len(ids) == 5
    assert list(dict.fromkeys(broker.phonation_ids())) == ids


def test_a_replay_touches_nothing_of_the_live_booth(broker, tmp_path):
    config, env = tmp_path / "voxbooth.toml", private_env(tmp_path)
    config.write_text(
        f'[web]\nlisten = "{free_port()}"\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
    )
    recording = tmp_path / "hoarse.wav"
    recording.write_bytes(wav_header() + pcm(visit("hoarse")))
    options = ("--input", "-", "--config", config, "--log-dir", tmp_path / "log")

    def state():
        return {path: path.read_bytes() for path in (tmp_path / "state/voxbooth").iterdir()}

    broker.start()
    with RunningMonitor(*options, env=env) as booth:
        booth.say(visit("clear"))
        until(lambda: Bookmark(tmp_path / "state/voxbooth").sent(Visit).marks)
        until((tmp_path / "voxbooth" / "status.json").exists)
        before = state()
        for source, log in (
            (recording, []),
            (recording, ["--log-dir", tmp_path / "file"]),
            ("-", ["--log-dir", tmp_path / "pipe"]),
        ):
            command = [*VOXBOOTH, "monitor", "--config", config, "--input", source, *log]
            done = subprocess.run(
                command, env=env, input=recording.read_bytes(), capture_output=True
            )
            assert (done.returncode, b": refer" in done.stdout) == (0, True)
        assert state() == before
        booth.say(visit("clear"))
        until(lambda: len(broker.visits()) >= 2)
        assert broker.visits() == logged(tmp_path / "log", "visit")
        assert set(broker.payloads("status")) == {b"online"}
