"""The part of a model's graph that hears whole takes. It runs only when it is given one."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from voxbooth.core.clock import Floats
from voxbooth.core.records import TaskName
from voxbooth.features import summary
from voxbooth.features.log_mel import BANDS
from voxbooth.model import hearing
from voxbooth.model.loading import open_session
from voxbooth_trainer.graphs import GraphBuilder, as_model, require_parity, values
from voxbooth_trainer.judge.network import JUDGE_ENDS, Judge
from voxbooth_trainer.learning.heads import Heads, predict

_PARITY = 0.01  # Of a rating from 0 to 100.


def takes_graph(judge: Judge, heads: dict[TaskName, Heads], probe: Floats) -> onnx.GraphProto:
    """Return the graph from `log_mel` and `summary` to `take` and `frames`, checked on `probe`."""
    inner = GraphBuilder(np.float32, prefix="heads_")
    inner.include(judge.encoder.graph)
    inner.include(judge.graph)
    read = _heads(inner, heads)
    inner.apply("Concat", "judge_findings", read, output="heads_take", axis=1)
    inner.apply("Identity", judge.encoder.frames_name, output="heads_frames")
    _check(heads, probe)

    idle = GraphBuilder(np.float32, prefix="idle_")
    idle.apply("Identity", idle.constant(np.empty((0, hearing.WIDTH))), output="idle_take")
    idle.apply("Identity", idle.constant(np.empty((0, 0))), output="idle_frames")
    outer = GraphBuilder(np.float32, prefix="take_")
    _move_weights(inner, outer)
    outer.apply(
        "If",
        outer.apply("Greater", outer.apply("Size", "summary"), outer.integers(0)),
        output="take",
        then_branch=inner.finish([], _outputs("heads_")),
        else_branch=idle.finish([], _outputs("idle_")),
    )
    outer.nodes[-1].output.append("frames")
    # An input that is also a constant may be left out, so a window's call needs neither.
    widths = {"log_mel": BANDS, "summary": summary.WIDTH}
    outer.constants += [
        numpy_helper.from_array(np.empty((0, width), np.float32), name)
        for name, width in widths.items()
    ]
    inputs = values(log_mel=["frames", BANDS], summary=["takes", summary.WIDTH])
    return outer.finish(inputs, _outputs(""))


def _outputs(prefix: str) -> list[onnx.ValueInfoProto]:
    shapes: dict[str, list[int | str]] = {
        "take": ["takes", hearing.WIDTH],
        "frames": ["pairs", "width"],
    }
    return values(**{prefix + name: shape for name, shape in shapes.items()})


def _move_weights(inner: GraphBuilder, outer: GraphBuilder) -> None:
    """onnxruntime would keep a second copy of every weight that lies inside a branch."""
    weights = {at.name for at in inner.constants if at.data_type == onnx.TensorProto.FLOAT16}
    outer.constants += [at for at in inner.constants if at.name in weights]
    outer.nodes += [node for node in inner.nodes if weights.intersection(node.input)]
    inner.constants = [at for at in inner.constants if at.name not in weights]
    inner.nodes = [node for node in inner.nodes if weights.isdisjoint(node.input)]


def _heads(graph: GraphBuilder, heads: dict[TaskName, Heads]) -> str:
    columns = [
        graph.convert(head, "encoder_description") if head else graph.constant([[np.nan]])
        for head in (*heads["vowel"], *heads["sentence"])
    ]
    return graph.apply("Concat", *columns, axis=1)


def _check(heads: dict[TaskName, Heads], probe: Floats) -> None:
    graph = GraphBuilder(np.float32)
    output = helper.make_tensor_value_info(_heads(graph, heads), onnx.TensorProto.FLOAT, None)
    session = open_session(as_model(graph.finish(JUDGE_ENDS[0], [output])).SerializeToString())
    actual = np.vstack([session.run(None, {"encoder_description": row[None]})[0] for row in probe])
    expected = np.hstack([predict(heads["vowel"], probe), predict(heads["sentence"], probe)])
    require_parity("heads", np.nan_to_num(actual), np.nan_to_num(expected), _PARITY)
