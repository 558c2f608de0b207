"""The gate as an ONNX graph."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import onnx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from voxbooth.core.clock import Floats, Indices
from voxbooth.features import gate
from voxbooth.features.analysis import Windows
from voxbooth.model.card import CARD_KEY, Card
from voxbooth.model.loading import BUNDLED_MODEL, open_session
from voxbooth.screening.noise import NoiseFloor
from voxbooth.screening.objections import is_doubtful, may_be_attempt
from voxbooth.screening.speech import SpeechFinder, Utterance
from voxbooth.screening.take import Heard, Take
from voxbooth.screening.tracker import Tracker
from voxbooth_trainer.graphs import GraphBuilder, as_model, needed_for, require_parity, values

# The network's classes. The graph's output is the probabilities of all but the last.
OPEN_VOWEL, OTHER_VOWEL, DROWNED_VOWEL, NO_VOWEL = range(4)
_PARITY = 1e-4
_ENDS = values(gate_features=["windows", gate.WIDTH]), values(gate=["windows", NO_VOWEL])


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
        return open_session(as_model(self.graph).SerializeToString())

    def probabilities(self, features: Floats) -> Floats:
        """Return each row's probabilities of a held /a/, another vowel and a drowned one."""
        probabilities: Floats = self._session.run(None, {"gate_features": features})[0]
        return probabilities

    def takes(self, signal: Floats) -> list[Take]:
        """Return the attempts at a vowel that the gate alone finds in a 25 kHz signal."""
        tracker = Tracker(self._assess, NoiseFloor())
        found = [*tracker.feed(signal), *tracker.end(interrupted=False)]
        return [take for take in found if isinstance(take, Take)]

    def parts(
        self, signal: Floats, *, spoken: bool, doubtful: bool = False
    ) -> tuple[list[Take], list[Utterance]]:
        """Return the held sounds that a booth would put before its judge, and any talk."""
        tracker = Tracker(self._assess, NoiseFloor())
        tracker.judged, tracker.speech = True, SpeechFinder() if spoken else None
        takes, talk = [], []
        for found in chain(tracker.feed(signal), tracker.end(interrupted=False)):
            if isinstance(found, Utterance):
                talk.append(found)
            # With no judge at hand, the gate must tell a held vowel from a run of words.
            elif (
                isinstance(found, Take)
                and may_be_attempt(found)
                and (doubtful or not is_doubtful(found))
                and (found.is_attempt or not spoken)
            ):
                takes.append(found)
                talk += tracker.speech.leave_out(found.start_s) if tracker.speech else []
        return takes, talk

    def vowel_windows(self, signal: Floats) -> Indices:
        """Return the windows of a 25 kHz signal that the monitor would score."""
        held = [take for take in self.takes(signal) if take.is_open_vowel and take.is_steady]
        # The manifest says that there is an /a/, which outweighs the gate's doubts.
        doubted = () if held else self.parts(signal, spoken=False, doubtful=True)[0]
        held += [take for take in doubted if len(take.scored) > max(2, take.unscored_windows)]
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
    graph, card = bundled_parts()
    builder = GraphBuilder(np.float32)
    builder.nodes, builder.constants = needed_for(["gate"], graph)
    return Gate(builder.finish(*_ENDS), tuple(f"Vowel gate: {credit}" for credit in card.credits))


def bundled_parts() -> tuple[onnx.GraphProto, Card]:
    model = onnx.load(BUNDLED_MODEL)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return model.graph, msgspec.json.decode(metadata[CARD_KEY], type=Card)


def export_gate(scaler: StandardScaler, network: MLPClassifier, probe: Floats) -> Gate:
    """Write a fitted network as a graph, and check the graph against it on the rows `probe`."""
    graph = GraphBuilder(np.float32, prefix="gate_")
    probabilities = graph.convert(make_pipeline(scaler, network), "gate_features")
    graph.apply("Gather", probabilities, graph.integers(range(NO_VOWEL)), output="gate", axis=1)
    exported = Gate(graph.finish(*_ENDS))
    expected = network.predict_proba(scaler.transform(probe))[:, :NO_VOWEL]
    require_parity("gate", exported.probabilities(probe), expected, _PARITY)
    return exported
