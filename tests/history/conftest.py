import time

import pytest

from tests.support.made_up_log import MadeUpLog


@pytest.fixture(autouse=True)
def time_zone(monkeypatch):
    """Run in UTC, or in the zone that a test then sets."""

    def use(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    use("UTC")
    yield use
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def log(tmp_path):
    return MadeUpLog(tmp_path / "hall")
