"""Joining the gate and the scoring graph, checking them against scikit-learn, and sealing."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np
import onnx
from onnx import helper

from voxbooth.core.errors import VoxboothError
from voxbooth.features.front_end import make_front_end
from voxbooth.model.card import (
    BLANK_CHECKSUM,
    CARD_KEY,
    CHECKSUM_KEY,
    FORMAT,
    FORMAT_KEY,
    SELF_TEST_KEY,
    Card,
)
from voxbooth.model.loading import Model, open_session, self_test
from voxbooth_trainer.arrays import Reals, RowSource, chunks
from voxbooth_trainer.export.scoring import scoring_graph
from voxbooth_trainer.graphs import GraphBuilder, as_model
from voxbooth_trainer.learning.learner import scale
from voxbooth_trainer.learning.severity import SEVERITY_RANGE
from voxbooth_trainer.learning.training import Trained

TOLERANCE = 1e-4
# Single precision is kept only with room to spare for voices that the check did not hear.
SINGLE_PRECISION_TOLERANCE = TOLERANCE / 4


def export_model(
    trained: Trained, others: Sequence[onnx.GraphProto], card: Card, sample: RowSource
) -> bytes:
    """Return a model file whose outputs on the rows of `sample` are scikit-learn's.

    `others` are the gate's graph, and that for whole takes if there is one.
    """
    gate, *takes = others
    expected = np.hstack([_reference(trained, chunk) for chunk in chunks(sample)])
    width = sample.shape[1]
    model = _join(gate, scoring_graph(trained, width, np.float32))
    difference = _difference(model, sample, expected)
    if not difference <= SINGLE_PRECISION_TOLERANCE:
        # A large C makes the decision a small difference between large sums.
        model = _join(gate, scoring_graph(trained, width, np.float64))
        difference = _difference(model, sample, expected)
    if not difference <= TOLERANCE:
        raise VoxboothError(
            f"The exported model's scores differ from scikit-learn's by {difference:.2g}, more "
            f"than the {TOLERANCE:g} allowed, so it was not written. Reinstall the 'train' extra; "
            "if that does not help, report it with your recipe."
        )
    content = _seal(_join(model.graph, *takes), card)
    Model(content, "The exported model")
    return content


def with_card(content: bytes, card: Card) -> bytes:
    """Return a model file with another card, for what can only be measured once it runs."""
    return _seal(onnx.load_from_string(content), card)


def _reference(trained: Trained, rows: Reals) -> Reals:
    """Return scikit-learn's own score, and its severity on the same scale, as one row each."""
    exact = rows.astype(np.float64)
    outputs = [trained.sigmoid.predict(trained.pipeline.decision_function(exact))]
    if trained.regressor:
        used = scale(trained.pipeline, exact)[:, trained.regressor.first_column :]
        severity = trained.regressor.machine_.predict(used)
        outputs.append(np.clip(severity, *SEVERITY_RANGE) / SEVERITY_RANGE[1])
    return np.stack(outputs)


def _difference(model: onnx.ModelProto, sample: RowSource, expected: Reals) -> float:
    session = open_session(model.SerializeToString())
    no_gate_rows = np.empty((0, session.get_inputs()[0].shape[1]), np.float32)
    parts = [
        session.run(None, {"gate_features": no_gate_rows, "features": chunk})[1:]
        for chunk in chunks(sample)
    ]
    actual = np.hstack(parts)
    actual[1:] /= SEVERITY_RANGE[1]
    return float(np.abs(actual - expected).max())


def _join(*graphs: onnx.GraphProto) -> onnx.ModelProto:
    joined = GraphBuilder(np.float32)
    for graph in graphs:
        joined.include(graph)
    inputs = [value for graph in graphs for value in graph.input]
    return as_model(joined.finish(inputs, [value for graph in graphs for value in graph.output]))


def _seal(model: onnx.ModelProto, card: Card) -> bytes:
    answers = self_test(open_session(model.SerializeToString()), make_front_end(card.front_end))
    metadata = {
        FORMAT_KEY: str(FORMAT),
        CARD_KEY: msgspec.json.encode(card).decode(),
        SELF_TEST_KEY: msgspec.json.encode(answers).decode(),
        CHECKSUM_KEY: BLANK_CHECKSUM,
    }
    helper.set_model_props(model, metadata)
    checksum = hashlib.sha256(model.SerializeToString()).hexdigest()
    helper.set_model_props(model, metadata | {CHECKSUM_KEY: checksum})
    return bytes(model.SerializeToString())
