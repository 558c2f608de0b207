"""Making a finished model hand out the encoder's description of each take."""

import numpy as np
import onnx

from voxbooth.model import hearing
from voxbooth_trainer.graphs import GraphBuilder
from voxbooth_trainer.judge import network

_WIDTH = hearing.WIDTH + network.WIDTH


def with_descriptions(content: bytes) -> bytes:
    """Return the model with the description after each row of `take`. It must be sealed anew."""
    model = onnx.load_from_string(content)
    (take,) = (output for output in model.graph.output if output.name == "take")
    if take.type.tensor_type.shape.dim[1].dim_value == _WIDTH:
        return content
    (choice,) = (node for node in model.graph.node if "take" in node.output)
    branches = {attribute.name: attribute.g for attribute in choice.attribute}
    for name, branch in branches.items():
        added = GraphBuilder(np.float32, prefix=f"described_{name}_")
        no_takes = np.empty((0, network.WIDTH))
        description = "encoder_description" if name == "then_branch" else added.constant(no_takes)
        branch.output[0].name = added.apply("Concat", branch.output[0].name, description, axis=1)
        branch.node.extend(added.nodes)
        branch.initializer.extend(added.constants)
    for output in (take, *(branch.output[0] for branch in branches.values())):
        output.type.tensor_type.shape.dim[1].dim_value = _WIDTH
    return bytes(model.SerializeToString())
