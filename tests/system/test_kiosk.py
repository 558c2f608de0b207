"""The kiosk's unit under a real systemd, on a machine with a display and no input device."""

import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.rigs import missing, need_program
from tests.system.debian import cached, guest_system, inside, run

pytestmark = pytest.mark.timeout(3600)
GUIDE = (Path(__file__).parents[2] / "docs/screens.md").read_text()
PACKAGES = re.search(r"^sudo apt install (cage .*)", GUIDE, re.M)[1].split()
STEPS = re.findall(r"^sudo ((?:useradd|install) .*voxbooth-kiosk.*)", GUIDE, re.M)
# Raspberry Pi OS Lite has these already.
BASE_PACKAGES = ["libpam-systemd", "libportaudio2"]
PAPER = (0xF5, 0xF3, 0xEE)
PATIENCE_S = 900


def system_with_a_browser():
    def build(folder):
        run("cp", "-a", guest_system() / "root", folder)
        apt_get = ["chroot", folder / "root", "apt-get", "-y", "--no-install-recommends"]
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run(
            *apt_get,
            "-oDpkg::Options::=--force-unsafe-io",
            "install",
            *PACKAGES,
            *BASE_PACKAGES,
            env=env,
        )
        run(*apt_get, "clean")

    return cached("kiosk", (guest_system(), PACKAGES, BASE_PACKAGES), build) / "root"


@pytest.fixture
def disk(checkout, make_wheels, tmp_path):
    """A booth with a token, and the kiosk set up by the guide's own commands."""
    for program in ("debootstrap", "qemu-system-x86_64", "mkfs.ext4"):
        need_program(program)
    if os.geteuid() != 0:
        missing("root, to build the guest")
    root = tmp_path / "root"
    run("cp", "-a", system_with_a_browser(), root)
    shutil.copytree(checkout / "deploy", root / "deploy")
    shutil.copytree(checkout / "systemd", root / "systemd")
    shutil.copytree(make_wheels("x86_64"), root / "wheels")
    shutil.copy(Path(__file__).with_name("kiosk.sh"), root)
    (root / "etc/voxbooth").mkdir()
    (root / "etc/voxbooth/token").write_text("made-up-token-of-the-kiosk\n")
    (root / "site.toml").write_text('[web]\nlisten = "8080"\ntoken_file = "/etc/voxbooth/token"\n')
    inside(root, "/deploy/install.sh", "--wheels", "/wheels", "--config", "/site.toml")
    for step in STEPS:
        inside(root, *shlex.split(step))
    unit = root / "etc/systemd/system/voxbooth-kiosk.service"
    unit.write_text(unit.read_text().replace("#LoadCredential", "LoadCredential"))
    inside(root, "systemctl", "enable", "voxbooth-kiosk")
    run("mkfs.ext4", "-q", "-d", root, tmp_path / "disk.img", "3G")
    shutil.rmtree(root)
    yield tmp_path / "disk.img"
    (tmp_path / "disk.img").unlink()


def boot(disk, folder):
    root = guest_system() / "root"
    kernel_line = (
        "root=/dev/vda rw console=ttyS0 quiet mitigations=off modprobe.blacklist=evdev,mousedev "
        'systemd.wants=multi-user.target systemd.run="/bin/bash /kiosk.sh"'
    )
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", 1024),
        *("-nodefaults", "-nic", "none", "-display", "none", "-monitor", "stdio"),
        *("-device", "bochs-display,xres=800,yres=480"),
        *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img", "-append", kernel_line),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-serial", f"file:{folder}/console.log", "-serial", f"file:{folder}/kiosk.log"),
    ]
    return subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    )


def shows_the_page(picture):
    """Whether its paper reaches all four corners, with writing on it."""
    if not picture.exists():
        return False
    pixels = np.asarray(Image.open(picture).convert("RGB"))
    corners = pixels[[1, 1, -2, -2], [1, -2, 1, -2]]
    middle = pixels[len(pixels) // 4 : -len(pixels) // 4]
    return (corners == PAPER).all() and np.mean(middle.max(axis=2) < 128) > 0.005


def test_the_visitors_page_fills_the_screen_from_boot(disk, tmp_path):
    picture, deadline_s = tmp_path / "screen.ppm", time.monotonic() + PATIENCE_S
    with boot(disk, tmp_path) as guest:
        try:
            while not shows_the_page(picture):
                assert time.monotonic() < deadline_s, f"See {picture} and the logs beside it."
                print(f"screendump {picture}", file=guest.stdin, flush=True)
                time.sleep(5)
        finally:
            guest.kill()
    facts = "restarts and state: 0 active; input devices: 0; tokens on command lines: 0."
    assert re.findall(r"restarts.*\.", (tmp_path / "kiosk.log").read_text())[-1] == facts
