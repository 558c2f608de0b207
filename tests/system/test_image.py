"""The one command with no options: from the checkout and the network, into a fresh system.

It runs in a chroot, as when an image is built, so no service starts. test_appliance.py does that.
"""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.system import debian
from tests.system.debian import guest_system, run

pytestmark = pytest.mark.timeout(3600)
# How this machine reaches its package mirrors.
NETWORK_FILES = ("etc/hosts", "etc/resolv.conf", "etc/ssl/certs/ca-certificates.crt")


@pytest.fixture
def root(checkout, tmp_path):
    root = tmp_path / "root"
    run("cp", "-a", guest_system() / "root", root)
    shutil.copytree(checkout, root / "root/checkout")
    for name in NETWORK_FILES:
        shutil.copy(Path("/", name), root / name)
    yield root
    shutil.rmtree(root)


def inside(root, *command):
    env = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    env |= debian.CHROOT_ENV | {"PIP_CERT": f"/{NETWORK_FILES[-1]}"}
    return debian.inside(root, *command, env=env)


def test_installs_with_no_options_and_uninstalls(root):
    inside(root, "/root/checkout/deploy/install.sh")
    settings = root / "etc/voxbooth/voxbooth.toml"
    assert tomllib.loads(settings.read_text())["format"] == 1
    assert inside(root, "systemctl", "is-enabled", "voxbooth") == "enabled\n"
    assert "audio" in inside(root, "groups", "voxbooth")
    assert '"verdict":"refer"' in inside(
        root, "runuser", "-u", "voxbooth", "--", "voxbooth", "demo", "--json"
    )
    assert "libportaudio" in inside(root, "ldconfig", "-p")
    assert (root / "usr/bin/ffprobe").exists()

    inside(root, "/root/checkout/deploy/install.sh", "--uninstall")
    assert not (root / "opt/voxbooth").exists()
    assert settings.exists()
