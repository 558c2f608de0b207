import os
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import settings

import voxbooth  # noqa: F401  Turns onnxruntime's telemetry off before any test imports it.
from tests.support.rigs import missing
from tests.support.running_monitor import PATIENCE_S
from voxbooth.model.loading import load_model
from voxbooth.monitor import saver, writer

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real recordings, which is never committed."""
    folder = os.environ.get("VOXBOOTH_DATA")
    if not folder or not (Path(folder) / "svd" / "manifest.csv").is_file():
        missing("real recordings (set VOXBOOTH_DATA)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def bundled_model():
    return load_model()


@pytest.fixture(autouse=True)
def patient_monitor(monkeypatch):
    """Keep a monitor in the test's own process from giving up on a disk that is merely busy."""
    monkeypatch.setattr(saver, "PATIENCE_S", PATIENCE_S)
    monkeypatch.setattr(writer, "CLOSING_S", PATIENCE_S)


@pytest.fixture
def ram_path():
    """A folder in memory. On a busy disk, a live monitor rightly reports its log as slow."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def midday():
    """Run in a time zone where it is about noon, so that today does not end during the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"NOON{datetime.now(UTC).hour - 12:+d}")
        time.tzset()
        yield
    time.tzset()
