import os
from pathlib import Path

import pytest
from hypothesis import settings

import voxbooth  # noqa: F401  Turns onnxruntime's telemetry off before any test imports it.
from tests.support.rigs import missing
from voxbooth.model.loading import load_model

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real recordings, which is never committed."""
    folder = os.environ.get("VOXBOOTH_DATA")
    if not folder or not (Path(folder) / "svd" / "manifest.csv").is_file():
        missing("real recordings (set VOXBOOTH_DATA)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def bundled_model():
    return load_model()
