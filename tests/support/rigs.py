"""A missing rig skips a test on a developer's machine, and fails it in CI."""

import importlib
import os
import shutil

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
