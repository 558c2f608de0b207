import pytest

from tests.support.mosquitto import Mosquitto
from tests.support.running_monitor import PATIENCE_S
from voxbooth.outputs.mqtt import publisher


@pytest.fixture(autouse=True)
def patient_publisher(monkeypatch):
    """A closed publisher has then saved its bookmark, even on a busy disk."""
    monkeypatch.setattr(publisher, "CLOSING_S", PATIENCE_S)


@pytest.fixture
def broker(tmp_path):
    mosquitto = Mosquitto(tmp_path)
    yield mosquitto
    mosquitto.stop()
