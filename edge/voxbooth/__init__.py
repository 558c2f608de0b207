"""A voice screening monitor: held vowels in, dysphonia scores and verdicts out."""

import os

# Both libraries read these once, at their import, so they are set before any module of ours runs.
# onnxruntime's Linux builds report usage over the network unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Our matrices are small: BLAS worker threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
