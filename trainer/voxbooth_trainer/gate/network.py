"""The gate as an ONNX graph."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np
import onnx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from voxbooth.core.clock import Floats, Indices
from voxbooth.features import gate
from voxbooth.features.analysis import Windows
from voxbooth.listening.held import Heard, HeldSound
from voxbooth.listening.noise import NoiseFloor
from voxbooth.listening.speech import SpeechFinder, Utterance
from voxbooth.listening.tracker import Tracker
from voxbooth.model.card import CARD_KEY, Card, parse_card
from voxbooth.model.loading import BUNDLED_MODEL, open_session
from voxbooth.model.policy import Limits
from voxbooth.visit.tasks.vowel import least_chance
from voxbooth_trainer.graphs import GraphBuilder, as_model, needed_for, require_parity, values
from voxbooth_trainer.policy import LISTENING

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

    def takes(self, signal: Floats) -> list[HeldSound]:
        """Return the vowels that the gate alone is sure of in a 25 kHz signal."""
        tracker = Tracker(self._assess, NoiseFloor(), LISTENING)
        found = [*tracker.feed(signal), *tracker.end(interrupted=False)]
        return [sound for sound in found if isinstance(sound, HeldSound) and sound.is_any_vowel]

    def parts(
        self, signal: Floats, *, spoken: bool, doubtful: bool = False
    ) -> tuple[list[HeldSound], list[Utterance]]:
        """Return the held sounds that a booth would put before its judge, and any talk.

        Without `doubtful`, short sounds that the gate is unsure of are left out.
        """
        tracker = Tracker(self._assess, NoiseFloor(), LISTENING)
        tracker.speech = SpeechFinder(LISTENING) if spoken else None
        sounds, talk = [], []
        for found in chain(tracker.feed(signal), tracker.end(interrupted=False)):
            if isinstance(found, Utterance):
                talk.append(found)
            elif isinstance(found, HeldSound) and _is_wanted(found, spoken, doubtful):
                sounds.append(found)
                talk += tracker.speech.leave_out(found.start_s) if tracker.speech else []
        return sounds, talk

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


def _is_wanted(sound: HeldSound, spoken: bool, doubtful: bool) -> bool:
    """With no judge at hand, the gate must tell a held vowel from a run of words."""
    limits = Limits()
    if (least := least_chance(sound, limits)) is None:
        return False
    return sound.is_any_vowel or (not spoken and (doubtful or least <= limits.least_attempt))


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
    return model.graph, parse_card(metadata[CARD_KEY])


def export_gate(scaler: StandardScaler, network: MLPClassifier, probe: Floats) -> Gate:
    """Write a fitted network as a graph, and check the graph against it on the rows `probe`."""
    graph = GraphBuilder(np.float32, prefix="gate_")
    probabilities = graph.convert(make_pipeline(scaler, network), "gate_features")
    graph.apply("Gather", probabilities, graph.integers(range(NO_VOWEL)), output="gate", axis=1)
    exported = Gate(graph.finish(*_ENDS))
    expected = network.predict_proba(scaler.transform(probe))[:, :NO_VOWEL]
    require_parity("gate", exported.probabilities(probe), expected, _PARITY)
    return exported
