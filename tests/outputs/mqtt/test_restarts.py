import signal

from tests.support.running_monitor import RunningMonitor, logged, private_env, until, visit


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
