"""The appliance on emulated machines. Run as root, with a network: `make test-system`."""

import functools
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.system.debian import run

CHECKOUT = Path(__file__).parents[2]
WITH_OUR_PYTHON = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A copy of what an install reads from the work tree, which may change meanwhile."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("deploy", "edge", "systemd", "trainer"):
        shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    return copy


@pytest.fixture(scope="session")
def make_wheels(checkout, tmp_path_factory):
    """Make a folder of wheels for a CPU, in the way that the set-up guide tells operators to."""

    @functools.cache
    def make(cpu, source=checkout):
        folder = tmp_path_factory.mktemp(f"wheels-{cpu}")
        run(source / "deploy/make-wheels.sh", folder, cpu, env=WITH_OUR_PYTHON)
        return folder

    return make


@pytest.fixture(scope="session")
def make_bundle(checkout):
    """Make a bundle for a PC, and leave its files as a USB stick does: none may be executed."""

    def make(folder, *options):
        command = [checkout / "deploy/make-bundle.sh", folder, "--cpu", "x86_64", *options]
        run(*command, env=WITH_OUR_PYTHON)
        for path in filter(Path.is_file, folder.rglob("*")):
            path.chmod(0o644)

    return make
