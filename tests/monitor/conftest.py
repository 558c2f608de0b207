import pytest

from tests.support.running_monitor import private_env
from tests.support.virtual_microphone import VirtualMicrophone


@pytest.fixture
def env(tmp_path):
    return private_env(tmp_path)


@pytest.fixture
def microphone(ram_path):
    with VirtualMicrophone() as microphone:
        (microphone.folder / "state").symlink_to(ram_path)
        yield microphone
