"""Loading, verifying and running a model file."""

import hashlib
import math
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import onnxruntime

from voxbooth.core.clock import RATE_HZ, WINDOW, Floats
from voxbooth.core.errors import VoxboothError
from voxbooth.features import gate, summary
from voxbooth.features.frames import frame_table
from voxbooth.features.front_end import FRONT_ENDS, FrontEnd, make_front_end, window_batches
from voxbooth.features.log_mel import log_mel
from voxbooth.model.by_rule import WindowsHeard, hear_by_rule
from voxbooth.model.card import (
    BLANK_CHECKSUM,
    CARD_KEY,
    CHECKSUM_KEY,
    FORMAT,
    FORMAT_KEY,
    SELF_TEST_KEY,
    Card,
    parse_card,
)
from voxbooth.model.hearing import Hearing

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
            self.card = parse_card(metadata[CARD_KEY])
            expected = msgspec.json.decode(metadata[SELF_TEST_KEY], type=list[float])
        except (LookupError, TypeError, ValueError, msgspec.DecodeError) as error:
            raise damaged from error
        self.front_end = _front_end_for(self.card, name)
        self._by_window = _window_outputs(self._session)
        rated = self.card.rating_errors.get("vowel", ())
        self.rates_severity = "severity" in (*rated, *self._by_window)
        try:
            answers = self_test(self._session, self.front_end)
        except Exception as error:  # As above.
            raise ModelError(
                f"{name} does not run on onnxruntime {onnxruntime.__version__} ({error}). "
                "Upgrade onnxruntime, or train the model again with this version of voxbooth."
            ) from error
        if len(answers) != len(expected) or not np.allclose(
            answers, expected, rtol=0, atol=SELF_TEST_TOLERANCE
        ):
            raise ModelError(
                f"{name} fails its self-test: this machine computes other scores than the "
                "trainer did. Reinstall voxbooth, or train the model again with this version."
            )

    def run(self, gate_features: Floats, features: Floats) -> Outputs:
        """Run the graph. Each input has its own row count, which may be zero."""
        return _run(self._session, self._by_window, gate_features, features)

    def hear(self, signal: Floats, table: Floats, windows: WindowsHeard | None = None) -> Hearing:
        """Describe a whole take, with its frame table. With no encoder, `windows` must do."""
        if not self.card.has_encoder:
            return hear_by_rule(signal, windows or WindowsHeard(), self.card)
        return Hearing.of(_hear(self._session, signal, table).tolist())

    def encode(self, signal: Floats) -> Floats:
        """Return the encoder's frames, 20 ms apart. Only a model with `following` has them."""
        blank = np.zeros((1, summary.WIDTH), np.float32)
        return _run_take(self._session, "frames", log_mel(signal), blank)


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
    session = onnxruntime.InferenceSession(
        content,
        options,
        providers=["CPUExecutionProvider"],
        enable_fallback=0,
        # Below onnxruntime 1.32, this one breaks the encoder's attention.
        disabled_optimizers=["MatmulTransposeFusion"],
    )
    session._model_bytes = None  # It would hold on to the file, only to change providers.
    return session


def self_test(session: onnxruntime.InferenceSession, front_end: FrontEnd) -> list[float]:
    """Return the graph's answers to a fixed sound, taken through the feature code."""
    sample = np.arange(WINDOW)
    phase = 2 * np.pi * 170 * sample / RATE_HZ + 0.4 * np.sin(sample / 700)
    buzz = sum(np.cos(harmonic * phase) / harmonic for harmonic in range(1, 30))
    # Arithmetic noise, because a random generator's stream may change between numpy releases.
    hiss = (sample**3 % 10_007) / 10_007 - 0.5
    signal = np.asarray(0.1 * buzz + 0.03 * hiss, np.float32)
    windows, names = next(window_batches(signal)), _window_outputs(session)
    outputs = _run(session, names, gate.gate_features(windows), front_end.rows(windows).values)
    answers = [outputs.gate[0], outputs.score]
    if outputs.severity is not None:
        answers.append(outputs.severity / 100)
    if len(names) < len(session.get_outputs()):
        # On a scale that suits probabilities and ratings alike.
        answers.append(np.arcsinh(np.nan_to_num(_hear(session, signal, frame_table(signal)))) / 4)
    return [float(value) for value in np.concatenate(answers)]


def _window_outputs(session: onnxruntime.InferenceSession) -> list[str]:
    return [
        output.name for output in session.get_outputs() if output.name not in ("take", "frames")
    ]


def _run(
    session: onnxruntime.InferenceSession, names: list[str], gate_features: Floats, features: Floats
) -> Outputs:
    inputs = _finite(gate_features=gate_features, features=features)
    vowel, score, *severity = session.run(names, inputs)
    return Outputs(vowel, score, severity[0] if severity else None)


def _hear(session: onnxruntime.InferenceSession, signal: Floats, table: Floats) -> Floats:
    row = summary.summarise(signal, table)[None]
    return _run_take(session, "take", log_mel(signal), row).ravel()


def _run_take(
    session: onnxruntime.InferenceSession, output: str, bands: Floats, row: Floats
) -> Floats:
    inputs = {at.name: np.empty((0, at.shape[1]), np.float32) for at in session.get_inputs()}
    rows: Floats = session.run([output], inputs | _finite(log_mel=bands, summary=row))[0]
    return rows


def _finite(**inputs: Floats) -> dict[str, Floats]:
    # A comparison with NaN would give a confident verdict.
    for values in inputs.values():
        if not math.isfinite(np.vdot(values, values)):
            raise VoxboothError(
                "The audio gave features that are not numbers. Check that its samples are valid."
            )
    return inputs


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
    summarised = card.summary_version in (None, summary.VERSION)
    if card.front_end in FRONT_ENDS and card.gate_version == gate.VERSION and summarised:
        front_end = make_front_end(card.front_end)
        if front_end.version == card.front_end_version:
            return front_end
    raise ModelError(
        f"{name} needs features that this voxbooth lacks (front end {card.front_end} "
        f"{card.front_end_version}, gate {card.gate_version}). Upgrade voxbooth."
    )
