import os
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.rigs import need_module
from tests.support.running_monitor import private_env

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    need_module("hatchling")
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", folder]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="session")
def plain_install(wheel, tmp_path_factory):
    """Return a function that runs commands where the wheel is installed with no extras.

    The packages that the wheel asks for are linked from this environment, so no network is needed,
    and one that it forgets to ask for is missing.
    """
    need_module("pip")
    folder = tmp_path_factory.mktemp("plain")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", wheel], check=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (installed,) = Distribution.discover(name="voxbooth", path=[str(site)])
    for needed in _needs(installed):
        for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(needed.locate_file(top))

    def run(program, *arguments, stdin=None):
        env = private_env(folder) | {"PYTHONPATH": "", "PATH": os.defpath}
        command = [folder / "bin" / program, *arguments]
        return subprocess.run(
            command, cwd=folder, env=env, stdin=stdin, capture_output=True, text=True
        )

    return run


def _needs(package):
    for requirement in map(Requirement, package.requires or []):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed = distribution(requirement.name)
            yield needed
            yield from _needs(needed)
