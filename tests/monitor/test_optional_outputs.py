import signal
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.rigs import need_module
from tests.support.running_monitor import RunningMonitor, visit
from tests.support.staged_booth import free_port


def test_a_reload_turns_the_pages_on_and_off_and_a_refused_one_leaves_them_up(env, tmp_path):
    need_module("aiohttp")
    listen = f"127.0.0.1:{free_port()}"
    config = tmp_path / "booth.toml"
    config.write_text("")

    def reload(text):
        config.write_text(text)
        monitor.process.send_signal(signal.SIGHUP)

    def page():
        with build_opener(ProxyHandler({})).open(f"http://{listen}/", timeout=60) as response:
            return response.status

    with RunningMonitor("--input", "-", "--config", config, env=env) as monitor:
        monitor.say(visit())
        monitor.expect(event="start")
        reload(f'web.listen = "{listen}"')
        monitor.expect(event="reload", applied=True)
        assert page() == 200

        reload(f'web.listen = "{listen}"\nweb.token_file = "absent"')
        assert "token_file" in monitor.expect(event="fault", fault="settings")["message"]
        assert page() == 200
        reload('booth = "renamed"')
        assert "restart" in monitor.expect(event="reload", applied=False)["message"]

        reload("")
        monitor.expect(event="recovery", fault="settings")
        with pytest.raises(URLError):
            page()
        assert monitor.stop() == 0
