"""The appliance on emulated machines. Run as root, with a network: `make test-system`."""

import functools
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.system.debian import run

CHECKOUT = Path(__file__).parents[2]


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
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        run(source / "deploy/make-wheels.sh", folder, cpu, env=os.environ | {"PATH": path})
        return folder

    return make
