"""Loading, verifying and running a model file."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import onnxruntime

from voxbooth.core.clock import RATE_HZ, WINDOW, Floats
from voxbooth.core.errors import VoxboothError
from voxbooth.features import gate
from voxbooth.features.front_end import FRONT_ENDS, FrontEnd, make_front_end, window_batches
from voxbooth.model.card import (
    BLANK_CHECKSUM,
    CARD_KEY,
    CHECKSUM_KEY,
    FORMAT,
    FORMAT_KEY,
    SELF_TEST_KEY,
    Card,
)

BUNDLED_MODEL = Path(__file__).parent.parent / "models" / "default.onnx"
MAX_MODEL_BYTES = 256 * 2**20
# Wide enough for another CPU's rounding, far too narrow for other features.
SELF_TEST_TOLERANCE = 0.005


class ModelError(VoxboothError):
    pass


class Outputs(NamedTuple):
    gate: Floats
    """For each gate row, the probabilities of a held /a/, another vowel, a drowned one."""
    score: Floats
    severity: Floats | None


class Model:
    """A verified model. `sha256` is its identity."""

    def __init__(self, content: bytes, name: str) -> None:
        self.sha256 = hashlib.sha256(content).hexdigest()
        damaged = ModelError(
            f"{name} is damaged or is not an ONNX file. "
            "Copy it again, or make one with `voxbooth-train fit`."
        )
        try:
            self._session = open_session(content)
            metadata = self._session.get_modelmeta().custom_metadata_map
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise damaged from error
        _check_format(metadata, name)
        checksum = metadata.get(CHECKSUM_KEY, BLANK_CHECKSUM)
        blanked = content.replace(checksum.encode(), BLANK_CHECKSUM.encode())
        if hashlib.sha256(blanked).hexdigest() != checksum:
            raise damaged
        try:
            self.card = msgspec.json.decode(metadata[CARD_KEY], type=Card)
            expected = msgspec.json.decode(metadata[SELF_TEST_KEY], type=list[float])
        except (KeyError, msgspec.DecodeError) as error:
            raise damaged from error
        self.front_end = _front_end_for(self.card, name)
        self.rates_severity = any(out.name == "severity" for out in self._session.get_outputs())
        answers = self_test(self._session, self.front_end)
        if not np.allclose(answers, expected, rtol=0, atol=SELF_TEST_TOLERANCE):
            raise ModelError(
                f"{name} fails its self-test: this machine computes other scores than the "
                "trainer did. Reinstall voxbooth, or train the model again with this version."
            )

    def run(self, gate_features: Floats, features: Floats) -> Outputs:
        """Run the graph. Each input has its own row count, which may be zero."""
        return _run(self._session, gate_features, features)


def load_model(path: str | Path | None = None) -> Model:
    """Load a model file, or the bundled model."""
    path = Path(path or BUNDLED_MODEL)
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_MODEL_BYTES or not path.is_file()
            content = b"" if too_large else file.read()
    except OSError as error:
        raise ModelError(
            f"Cannot read the model {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    if too_large:
        raise ModelError(
            f"{path} is no model: a model is a file of at most {MAX_MODEL_BYTES >> 20} MB. "
            "Name an .onnx file made by `voxbooth-train fit`."
        )
    return Model(content, str(path))


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    """Open a graph on the calling thread alone; idle pool threads would spin on half a core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Both keep memory for large batches, and gain no time on graphs as small as ours.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], enable_fallback=0
    )


def self_test(session: onnxruntime.InferenceSession, front_end: FrontEnd) -> list[float]:
    """Return the graph's answers to a fixed sound, taken through the feature code."""
    sample = np.arange(WINDOW)
    phase = 2 * np.pi * 170 * sample / RATE_HZ + 0.4 * np.sin(sample / 700)
    buzz = sum(np.cos(harmonic * phase) / harmonic for harmonic in range(1, 30))
    # Arithmetic noise, because a random generator's stream may change between numpy releases.
    hiss = (sample**3 % 10_007) / 10_007 - 0.5
    windows = next(window_batches(np.asarray(0.1 * buzz + 0.03 * hiss, np.float32)))
    outputs = _run(session, gate.gate_features(windows), front_end.rows(windows).values)
    severity = [] if outputs.severity is None else [outputs.severity / 100]
    return [float(value) for value in np.concatenate([outputs.gate[0], outputs.score, *severity])]


def _run(session: onnxruntime.InferenceSession, gate_features: Floats, features: Floats) -> Outputs:
    # The SVM operator would answer NaN with a confident class.
    if not (np.isfinite(gate_features).all() and np.isfinite(features).all()):
        raise VoxboothError(
            "The audio gave features that are not numbers. Check that its samples are valid."
        )
    vowel, score, *severity = session.run(
        None, {"gate_features": gate_features, "features": features}
    )
    return Outputs(vowel, score, severity[0] if severity else None)


def _check_format(metadata: dict[str, str], name: str) -> None:
    version = metadata.get(FORMAT_KEY, "")
    if not version.isdecimal():
        raise ModelError(
            f"{name} is an ONNX file but not a voxbooth model. Make one with `voxbooth-train fit`."
        )
    if int(version) > FORMAT:
        raise ModelError(
            f"{name} has model format {version}, newer than this voxbooth reads ({FORMAT}). "
            "Upgrade voxbooth."
        )


def _front_end_for(card: Card, name: str) -> FrontEnd:
    if card.front_end in FRONT_ENDS and card.gate_version == gate.VERSION:
        front_end = make_front_end(card.front_end)
        if front_end.version == card.front_end_version:
            return front_end
    raise ModelError(
        f"{name} needs features that this voxbooth lacks (front end {card.front_end} "
        f"{card.front_end_version}, gate {card.gate_version}). Upgrade voxbooth."
    )
