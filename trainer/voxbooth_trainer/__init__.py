"""Corpora, learning, evaluation and export for voxbooth models."""

import voxbooth  # noqa: F401  Turns onnxruntime's telemetry off before anything imports it.
