"""A missing rig skips a test on a developer's machine, and fails it in CI."""

import importlib
import os
import shutil
from ctypes.util import find_library
from pathlib import Path

import pytest


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def need_program(name):
    return shutil.which(name) or missing(f"the program {name}")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(f"the Python package {name}")


def need_portaudio_over_pulse():
    """A desktop often has PulseAudio without the libraries that lead PortAudio to it."""
    if not find_library("portaudio"):
        missing("PortAudio (libportaudio2)")
    plugin = "alsa-lib/libasound_module_pcm_pulse.so"
    if not any(any(Path("/usr").glob(f"{lib}/{plugin}")) for lib in ("lib*", "lib/*")):
        missing("ALSA's PulseAudio plugin (libasound2-plugins)")
