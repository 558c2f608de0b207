"""What can be tried of the installer without installing. tests/system does the rest."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.rigs import need_program

CHECKOUT = Path(__file__).parents[2]
INSTALL = CHECKOUT / "deploy/install.sh"
A_PI = """
getconf() { echo 64; }
uname() { echo Linux aarch64; }
python3() { echo Python 3.13.5; }
df() { printf 'Avail\\n 9000\\n'; }
apt-get() { :; }
systemctl() { :; }
"""


def call(commands, folder=None):
    """Run some of the script's functions. Sourcing it changes nothing."""
    command = [need_program("bash"), "-c", f'source "$1"\n{commands}', "test", INSTALL]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


def test_the_scripts_pass_shellcheck():
    scripts = [*CHECKOUT.glob("deploy/*.sh"), *CHECKOUT.glob("tests/system/*.sh")]
    scripts.append(CHECKOUT / "deploy/kiosk/voxbooth-kiosk")
    result = subprocess.run([need_program("shellcheck"), *scripts], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("difference", "complaint"),
    [
        ("", ""),
        ("getconf() { echo 32; }", "32-bit"),
        ("uname() { echo Linux riscv64; }", "riscv64"),
        ("python3() { echo Python 3.9.2; }", "3.9.2"),
        ("python3() { echo Python 3.14.0; }", "3.14.0"),
        ("df() { printf 'Avail\\n  120\\n'; }", "120 MB free"),
    ],
)
def test_an_unfit_platform_is_named(difference, complaint):
    result = call(f"{A_PI}{difference}\ncheck_platform")
    assert result.returncode == bool(complaint)
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--config", "needs a settings file"),
        ("--config=absent.toml", "'absent.toml' is none"),
        ("--wheels .", "make-wheels.sh"),
        ("--uninstall --config 'my site.toml'", "no other option"),
        ("--model absent.onnx", "--model needs a file"),
        ("--uninstall --kiosk", "no other option"),
        ("--purge", "not an option"),
    ],
)
def test_bad_options_are_refused(options, complaint, tmp_path):
    (tmp_path / "my site.toml").touch()
    result = call(f"read_options {options}", tmp_path)
    assert result.returncode == 1
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("difference", "installs", "advises"),
    [
        ("", True, False),
        ("ffmpeg() { :; }", False, False),
        ("wheels=/mnt", False, True),
        ("df() { echo 500; }", False, True),
        ('apt-get() { echo "$*" >&2; false; }', True, True),
    ],
)
def test_ffmpeg_is_brought_where_it_can_be_and_never_fails_the_install(
    difference, installs, advises
):
    machine = 'PATH=/nonexistent; tail() { read -r n; echo "$n"; }; df() { echo 9000; }'
    result = call(f'{machine}\napt-get() {{ echo "$*" >&2; }}\n{difference}\ninstall_ffmpeg')
    assert result.returncode == 0
    assert ("--no-install-recommends ffmpeg" in result.stderr) == installs
    assert ("sudo apt install ffmpeg" in result.stdout) == advises


def test_undoing_a_switch_restores_what_was_replaced_and_removes_what_was_added(tmp_path):
    for name in ("new", "settings"):
        (tmp_path / name).write_text(name)
    (tmp_path / "current").symlink_to("old-release")
    steps = """
        scratch=$PWD/scratch && mkdir "$scratch"
        systemd_runs() { false; }
        sync() { :; }
        put new "$PWD/settings" && put new "$PWD/unit" && put_link new-release "$PWD/current"
        cat settings unit && readlink current
        undo_switch
    """
    assert call(steps, tmp_path).stdout == "newnewnew-release\n"
    assert (tmp_path / "settings").read_text() == "settings"
    assert (tmp_path / "current").readlink() == Path("old-release")
    assert not (tmp_path / "unit").exists()


def test_every_need_of_a_booth_is_pinned_to_a_version_that_the_project_allows():
    lines = (CHECKOUT / "deploy/requirements.txt").read_text().splitlines()
    pins = dict(re.fullmatch(r"([\w-]+)==([\d.]+)", x).groups() for x in lines if x[0] != "#")
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for need in map(Requirement, project["dependencies"] + extras["web"] + extras["mqtt"]):
        assert pins[need.name] in need.specifier
