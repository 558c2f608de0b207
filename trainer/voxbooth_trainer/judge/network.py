"""The encoder and the judge as ONNX graphs, which a new model copies from the bundled one."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from voxbooth.core.clock import Floats
from voxbooth.core.errors import VoxboothError
from voxbooth.features import summary
from voxbooth.features.log_mel import BANDS, log_mel
from voxbooth.listening.transcript import Encode
from voxbooth.model.hearing import CONDITIONS, FAULTS, SOUNDS, TIMBRE_WIDTH
from voxbooth.model.loading import MAX_MODEL_BYTES, open_session
from voxbooth.model.policy import Following, Limits
from voxbooth_trainer.arrays import Mask
from voxbooth_trainer.gate.network import bundled_parts
from voxbooth_trainer.graphs import GraphBuilder, as_model, needed_for, values

# The columns of a take's description.
VOICE = slice(0, 192)
QUALITY = slice(VOICE.stop, VOICE.stop + 64)
SUMMARY = slice(QUALITY.stop, QUALITY.stop + summary.WIDTH)
WIDTH = SUMMARY.stop
# The columns of the judge's output.
SOUND = slice(0, len(SOUNDS))
CONDITION = slice(SOUND.stop, SOUND.stop + len(CONDITIONS))

ENCODER_ENDS = (
    values(log_mel=["frames", BANDS], summary=["takes", summary.WIDTH]),
    values(encoder_description=[1, WIDTH]),
)
JUDGE_ENDS = (
    values(encoder_description=["takes", WIDTH]),
    values(judge_findings=["takes", CONDITION.stop + 2 * TIMBRE_WIDTH]),
)


@dataclass(frozen=True)
class _Network:
    graph: onnx.GraphProto

    def __getstate__(self) -> dict[str, Any]:
        """Leave the session out, which cannot be sent to a worker process."""
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        return open_session(as_model(self.graph).SerializeToString())


class Encoder(_Network):
    """From `log_mel` and `summary` to a description. Every name in it starts with `encoder_`."""

    def describe(self, signal: Floats, table: Floats) -> Floats:
        inputs = {"log_mel": log_mel(signal), "summary": summary.summarise(signal, table)[None]}
        row: Floats = self._session.run(None, inputs)[0][0]
        return row

    @property
    def frames_name(self) -> str:
        """The value in the graph that holds the frames, just before they are pooled."""
        norms = [node for node in self.graph.node if node.op_type == "LayerNormalization"]
        return str(norms[-1].output[0])

    @property
    def sha256(self) -> str:
        """Of its weights, and so the same in every model that holds it."""
        weights = sorted((at.name, at.raw_data) for at in self.graph.initializer)
        return hashlib.sha256(b"".join(values for _, values in weights)).hexdigest()

    def framer(self) -> Encode:
        """Return what a model's `encode` will be."""
        part = GraphBuilder(np.float32)
        part.nodes, part.constants = needed_for([self.frames_name], self.graph)
        ends = ENCODER_ENDS[0][:1], values(**{self.frames_name: ["pairs", "width"]})
        session = open_session(as_model(part.finish(*ends)).SerializeToString())
        return lambda signal: session.run(None, {"log_mel": log_mel(signal)})[0]


@dataclass(frozen=True)
class Judge(_Network):
    """From descriptions to findings. Every name in it starts with `judge_`."""

    encoder: Encoder
    limits: Limits
    following: Following | None
    credits: tuple[str, ...] = ()

    def findings(self, descriptions: Floats) -> Floats:
        rows: Floats = self._session.run(None, {"encoder_description": descriptions})[0]
        return rows

    def passes(self, task: str, descriptions: Floats) -> Mask:
        """Say for each take whether a booth would find no fault in its sound."""
        chances = self.findings(descriptions)[:, CONDITION][:, -len(FAULTS) :].tolist()
        faults = (dict(zip(FAULTS, row, strict=True)) for row in chances)
        return np.array([not self.limits.spoils(task, found) for found in faults])


@cache
def bundled_judge() -> Judge:
    """Return the bundled model's judge and encoder, with the credits that a copy of them owes."""
    graph, card = bundled_parts()
    encoder = Encoder(_part(graph, "encoder_").finish(*ENCODER_ENDS))
    credits = tuple(f"Encoder and judge: {credit}" for credit in card.credits)
    judging = _part(graph, "judge_").finish(*JUDGE_ENDS)
    return Judge(judging, encoder, card.limits, card.following, credits)


def load_encoder(path: Path) -> Encoder:
    """Read the file that `voxbooth-train distil` wrote, or take the encoder out of a model."""
    try:
        with path.open("rb") as file:
            part = _part(onnx.load_from_string(file.read(MAX_MODEL_BYTES)).graph, "encoder_")
    except OSError as error:
        raise VoxboothError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except DecodeError:
        part = GraphBuilder(np.float32)
    if not part.nodes:
        raise VoxboothError(f"{path} holds no encoder. Make one with `voxbooth-train distil`.")
    return Encoder(part.finish(*ENCODER_ENDS))


def _part(graph: onnx.GraphProto, prefix: str) -> GraphBuilder:
    branches = (at.g for node in graph.node for at in node.attribute if at.name == "then_branch")
    part = GraphBuilder(np.float32)
    for each in (graph, *branches):
        part.nodes += [node for node in each.node if node.output[0].startswith(prefix)]
        part.constants += [at for at in each.initializer if at.name.startswith(prefix)]
    return part
