"""Debian roots for the system tests, built once from this machine's own mirror and then cached."""

import hashlib
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.rigs import missing

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voxbooth-system-tests"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
GUEST_SUITE = os.environ.get("VOXBOOTH_GUEST", "bookworm")
# PortAudio is left out, as it is from Raspberry Pi OS Lite: the installer has to bring it.
GUEST_PACKAGES = (
    "systemd,systemd-sysv,udev,dbus,kmod,linux-image-amd64,python3,python3-venv,alsa-utils,jq"
)
CHROOT_ENV = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


def chroot(root, *command):
    return ["unshare", "--mount", f"--root={root}", "--mount-proc", *command]


def inside(root, *command, env=CHROOT_ENV):
    return run(*chroot(root, *command), env=env, input="")


@contextmanager
def _building(folder):
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(folder)


def cached(name, recipe, build):
    """Return the folder that `build(folder)` fills, and build it again when `recipe` changes."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    if not folder.exists():
        with _building(folder) as draft:
            build(draft)
    return folder


def mirror():
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    return found[0] if found else missing("a Debian mirror in apt's sources, and `apt-get update`")


def guest_system():
    """Return a folder with `root`, a Debian system, and `debs`, what PortAudio needs in it."""

    def build(folder):
        root = folder / "root"
        options = ["--variant=minbase", f"--include={GUEST_PACKAGES}"]
        run("unshare", "--mount", "debootstrap", *options, GUEST_SUITE, root, mirror())
        apt_get = ["chroot", root, "apt-get", "-y"]
        run(*apt_get, "update")
        run(*apt_get, "clean")
        run(*apt_get, "install", "--download-only", "--no-install-recommends", "libportaudio2")
        (folder / "debs").mkdir()
        for deb in root.glob("var/cache/apt/archives/*.deb"):
            deb.rename(folder / "debs" / deb.name)

    return cached(f"guest-{GUEST_SUITE}", GUEST_PACKAGES, build)


def debs_for(*packages):
    """Return a folder with what the guest lacks of these, fetched as the set-up guide says."""

    def build(folder):
        root = folder / "root"
        run("cp", "-a", guest_system() / "root", root)
        options = ["-y", "--download-only", "--no-install-recommends"]
        run("chroot", root, "apt-get", "install", *options, *packages)
        for deb in root.glob("var/cache/apt/archives/*.deb"):
            deb.rename(folder / deb.name)
        shutil.rmtree(root)

    return cached("debs", (guest_system(), packages), build)


def guest_disk():
    def build(folder):
        run("mkfs.ext4", "-q", "-d", guest_system() / "root", folder / "disk.img", "3G")

    return cached(f"disk-{GUEST_SUITE}", GUEST_PACKAGES, build) / "disk.img"


def unpacked(suite, architecture, *packages):
    """Return a root into which packages and their dependencies are unpacked, running none."""

    def build(folder):
        state = folder / "apt"
        for part in ("lists/partial", "archives/partial", "empty"):
            (state / part).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Sandbox::User": "root",
            "Dir::Cache": state,
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "empty",
        }
        apt_get = ["apt-get", "-y", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*apt_get, "update")
        run(*apt_get, "install", "--download-only", "--no-install-recommends", *packages)
        for deb in state.glob("archives/*.deb"):
            run("dpkg", "-x", deb, folder)
        shutil.rmtree(state)
        if not (folder / "lib").exists():
            (folder / "lib").symlink_to("usr/lib")

    return cached(f"{suite}-{architecture}", packages, build)
