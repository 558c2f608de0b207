"""The fixtures of the tests that run commands on a made-up log."""

import time

import pytest
from click.testing import CliRunner

from tests.support.made_up_log import MadeUpLog
from tests.support.running_monitor import private_env
from voxbooth.cli.main import main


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


@pytest.fixture
def run(log, tmp_path):
    """Run a command on the log."""

    def invoke(*arguments, typed=None):
        arguments = [*map(str, arguments), f"--log-dir={log.folder}"]
        runner = CliRunner(env=private_env(tmp_path))
        return runner.invoke(main, arguments, input=typed, catch_exceptions=False)

    return invoke


@pytest.fixture
def enter(run, tmp_path):
    """Enter a file of findings."""

    def write(text, *options, encoding="utf-8"):
        (tmp_path / "found.csv").write_text(text, encoding=encoding)
        return run("outcomes", tmp_path / "found.csv", *options)

    return write


@pytest.fixture
def load(run, tmp_path):
    """Load a roster."""

    def write(text, *options, encoding="utf-8", typed=None):
        (tmp_path / "roster.csv").write_text(text, encoding=encoding)
        return run("roster", tmp_path / "roster.csv", *options, typed=typed)

    return write
