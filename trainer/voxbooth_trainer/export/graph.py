"""A small builder of ONNX graphs, in single or double precision."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import compose, helper, numpy_helper
from skl2onnx import to_onnx

# The newest that every supported onnxruntime accepts.
OPSET = 17
ML_OPSET = 1
IR_VERSION = 8

Precision = type[np.float32] | type[np.float64]


class GraphBuilder:
    """Each method adds to the graph, and returns the name of the value that it made."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: type[np.generic] | None = None) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.asarray(values, dtype or self.precision)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def integers(self, values: ArrayLike) -> str:
        return self.constant(values, np.int64)

    def cast(self, value: str, precision: Precision | None = None, output: str = "") -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(precision or self.precision))
        return self.apply("Cast", value, to=element, output=output)

    def reshape(self, value: str, *shape: int) -> str:
        return self.apply("Reshape", value, self.integers(shape))

    def columns(self, value: str, start: int, stop: int) -> str:
        return self.apply("Slice", value, *(self.integers([index]) for index in (start, stop, 1)))

    def affine(self, value: str, matrix: ArrayLike, offset: ArrayLike) -> str:
        product = self.apply("MatMul", value, self.constant(matrix))
        return self.apply("Add", product, self.constant(offset))

    def squared_length(self, value: str) -> str:
        return self.apply("ReduceSumSquare", value, axes=[1])

    def convert(self, transformer: Any, value: str, **options: Any) -> str:
        """Add a stock scikit-learn transformer, through skl2onnx."""
        example = np.zeros((1, transformer.n_features_in_), self.precision)
        opsets = {"": OPSET, "ai.onnx.ml": ML_OPSET}
        model = to_onnx(transformer, example, target_opset=opsets, options=options or None)
        graph = compose.add_prefix_graph(model.graph, f"converted_{len(self.nodes)}_")
        self.apply("Identity", value, output=graph.input[0].name)
        self.nodes += graph.node
        self.constants += graph.initializer
        return str(graph.output[0].name)
