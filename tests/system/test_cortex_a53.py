"""The wheel and its pins on the CPU of a Pi 3 or Zero 2, the oldest that can run them."""

import json
import os
import sys

import pytest

from tests.system.debian import run, unpacked

pytestmark = pytest.mark.timeout(3600)
TOLERANCE = 0.001
PLATFORMS = ["manylinux2014_aarch64", *(f"manylinux_2_{glibc}_aarch64" for glibc in range(17, 29))]


@pytest.fixture(scope="module")
def wheels(make_wheels):
    return make_wheels("aarch64")


@pytest.fixture(scope="module")
def native_records(checkout):
    env = os.environ | {"PYTHONPATH": str(checkout / "edge")}
    return records(run(sys.executable, "-m", "voxbooth", "demo", "--json", env=env))


def records(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize(("suite", "version"), [("bookworm", "3.11"), ("trixie", "3.13")])
def test_the_demo_scores_as_on_this_machine(suite, version, wheels, native_records, tmp_path):
    # Bookworm's qemu crashes on importing onnxruntime. Trixie's is static, so it runs anywhere.
    qemu = unpacked("trixie", "amd64", "qemu-user") / "usr/bin/qemu-aarch64"
    root = unpacked(suite, "arm64", f"python{version}", "libstdc++6", "libportaudio2")
    (wheel,) = wheels.glob("voxbooth-*.whl")
    # With dependencies and from the folder alone, so this fails if the pins leave one out.
    run(
        *(sys.executable, "-m", "pip", "install", "--no-index", "--find-links", wheels),
        *("--target", tmp_path, "--no-compile", "--only-binary=:all:", "--python-version", version),
        *(f"--platform={platform}" for platform in PLATFORMS),
        f"{wheel}[web,mqtt]",
    )
    python = [qemu, "-cpu", "cortex-a53", "-L", root, root / f"usr/bin/python{version}"]
    env = {"PYTHONPATH": str(tmp_path), "PYTHONHOME": str(root / "usr")}
    emulated = records(run(*python, "-m", "voxbooth", "demo", "--json", env=env))
    run(*python, "-c", "import voxbooth.outputs.mqtt, voxbooth.outputs.web, soundfile", env=env)

    verdicts = [record.get("verdict") for record in emulated]
    assert verdicts == [record.get("verdict") for record in native_records]
    assert [verdict for verdict in verdicts if verdict] == ["typical", "refer"]
    worst = max(abs(a["score"] - b["score"]) for a, b in zip(emulated, native_records, strict=True))
    print(f"Python {version}: {len(emulated)} scores, the largest difference {worst:.4f}")
    assert worst <= TOLERANCE
