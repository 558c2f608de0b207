"""The gate as an ONNX graph."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from voxbooth.core.clock import Floats, Indices
from voxbooth.core.errors import VoxboothError
from voxbooth.features import gate
from voxbooth.features.analysis import Windows
from voxbooth.model.card import CARD_KEY, Card
from voxbooth.model.loading import BUNDLED_MODEL, open_session
from voxbooth.screening.noise import NoiseFloor
from voxbooth.screening.take import Heard, Take
from voxbooth.screening.tracker import Tracker

# The network's classes. The graph's output is the probabilities of all but the last.
OPEN_VOWEL, OTHER_VOWEL, DROWNED_VOWEL, NO_VOWEL = range(4)
_PARITY = 1e-4


@dataclass(frozen=True)
class Gate:
    graph: onnx.GraphProto
    """From `gate_features` to `gate`. Every name in it starts with `gate`."""
    credits: tuple[str, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Leave the session out, which cannot be sent to a worker process."""
        return {"graph": self.graph, "credits": self.credits}

    @cached_property
    def _session(self) -> Any:
        model = helper.make_model(
            self.graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        )
        return open_session(model.SerializeToString())

    def probabilities(self, features: Floats) -> Floats:
        """Return each row's probabilities of a held /a/, another vowel and a drowned one."""
        probabilities: Floats = self._session.run(None, {"gate_features": features})[0]
        return probabilities

    def takes(self, signal: Floats) -> list[Take]:
        """Return the attempts at a vowel that the monitor would find in a 25 kHz signal."""
        tracker = Tracker(self._assess, NoiseFloor())
        found = [*tracker.feed(signal), *tracker.end(interrupted=False)]
        return [take for take in found if isinstance(take, Take)]

    def vowel_windows(self, signal: Floats) -> Indices:
        """Return the windows of a 25 kHz signal that the monitor would score."""
        held = [take for take in self.takes(signal) if take.is_open_vowel and take.is_steady]
        return np.array([at.window for take in held for at in take.scored], np.intp)

    def _assess(self, windows: Windows) -> list[Heard]:
        vowels = self.probabilities(gate.gate_features(windows)).tolist()
        return [
            Heard._make((*vowel, 0.0, None, rows))
            for vowel, rows in zip(vowels, windows.frames, strict=True)
        ]


@cache
def bundled_gate() -> Gate:
    """Return the gate of the bundled model, with the credits that a copy of it owes."""
    model = onnx.load(BUNDLED_MODEL)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    credits = msgspec.json.decode(metadata[CARD_KEY], type=Card).credits
    graph = Extractor(model).extract_model(["gate_features"], ["gate"]).graph
    return Gate(graph, tuple(f"Vowel gate: {credit}" for credit in credits))


def export_gate(scaler: StandardScaler, network: MLPClassifier, probe: Floats) -> Gate:
    """Write a fitted network as a graph, and check the graph against it on the rows `probe`."""
    weights, biases = list(network.coefs_), list(network.intercepts_)
    # The scaling is folded into the first layer.
    weights[0] = weights[0] / scaler.scale_[:, None]
    biases[0] = biases[0] - scaler.mean_ @ weights[0]
    nodes, source = [], "gate_features"
    constants = [numpy_helper.from_array(np.arange(NO_VOWEL, dtype=np.int64), "gate_vowels")]
    for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        names = [f"gate_{part}{layer}" for part in ("weight", "bias", "sum", "layer")]
        constants.append(numpy_helper.from_array(weight.astype(np.float32), names[0]))
        constants.append(numpy_helper.from_array(bias.astype(np.float32), names[1]))
        activation = "Relu" if layer < len(weights) - 1 else "Softmax"
        nodes.append(helper.make_node("Gemm", [source, *names[:2]], [names[2]]))
        nodes.append(helper.make_node(activation, [names[2]], [names[3]]))
        source = names[3]
    nodes.append(helper.make_node("Gather", [source, "gate_vowels"], ["gate"], axis=1))
    exported = Gate(
        helper.make_graph(
            nodes,
            "gate",
            [
                helper.make_tensor_value_info(
                    "gate_features", TensorProto.FLOAT, ["windows", gate.WIDTH]
                )
            ],
            [helper.make_tensor_value_info("gate", TensorProto.FLOAT, ["windows", NO_VOWEL])],
            constants,
        )
    )
    expected = network.predict_proba(scaler.transform(probe))[:, :NO_VOWEL]
    difference = np.abs(exported.probabilities(probe) - expected).max()
    if not difference <= _PARITY:
        raise VoxboothError(
            f"The exported gate differs from scikit-learn's by {difference:.1e}, so no model was "
            "written. Reinstall the 'train' extra, and report this if it stays."
        )
    return exported
