"""The student as an ONNX graph, with its weights in half precision."""

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from voxbooth.core.errors import VoxboothError
from voxbooth.features import summary
from voxbooth.features.log_mel import BANDS
from voxbooth.model.loading import open_session
from voxbooth_trainer.encoder import student as network
from voxbooth_trainer.encoder.student import AttentionBlock, Convolution, LocalBlock, Student
from voxbooth_trainer.graphs import GraphBuilder, as_model
from voxbooth_trainer.judge.network import ENCODER_ENDS

_PARITY = 1e-3


def export_encoder(student: Student) -> onnx.GraphProto:
    """Return the graph that `judge.network.Encoder` runs."""
    student = student.half().float()
    graph = _Builder(np.float32, prefix="encoder_")
    early = graph.convolution("log_mel", student.first)
    frames = graph.convolution(early, student.second)
    for block in student.blocks:
        change = (
            graph.local(frames, block)
            if isinstance(block, LocalBlock)
            else graph.attention(frames, block)
        )
        frames = graph.apply("Add", frames, change)
    frames = graph.norm(frames, student.norm)
    both = graph.apply("Concat", frames, graph.silu(graph.linear(frames, student.bend)), axis=1)
    voiced = graph.statistics(both, graph.sounding("log_mel"))
    everything = graph.apply("Concat", voiced, graph.statistics(early, None), axis=1)
    parts = graph.linear(voiced, student.voice), graph.linear(everything, student.quality)
    graph.apply("Concat", *parts, "summary", output="encoder_description", axis=1)
    exported = graph.finish(*ENCODER_ENDS)
    _check(exported, student)
    return exported


def _check(graph: onnx.GraphProto, student: Student) -> None:
    probe = torch.rand(1, 120, BANDS, generator=torch.Generator().manual_seed(0))
    probe = probe * torch.linspace(0.2, 1.2, 120)[:, None] - 0.2
    with torch.no_grad():
        expected = torch.cat(student(probe)[1:], 1).numpy()
    session = open_session(as_model(graph).SerializeToString())
    inputs = {"log_mel": probe[0].numpy(), "summary": np.zeros((1, summary.WIDTH), np.float32)}
    actual = session.run(None, inputs)[0][:, : -summary.WIDTH]
    if not np.allclose(actual, expected, rtol=0, atol=_PARITY * np.abs(expected).max()):
        raise VoxboothError(
            "The exported encoder differs from torch's, so it was not written. "
            "Reinstall the 'distil' extra, and report this if it stays."
        )


class _Builder(GraphBuilder):
    """Values have the shape (frames, channels)."""

    def weight(self, tensor: Tensor) -> str:
        return self.cast(self.constant(tensor.detach().numpy(), np.float16))

    def linear(self, value: str, layer: nn.Linear) -> str:
        return self.apply("Gemm", value, self.weight(layer.weight.T), self.weight(layer.bias))

    def silu(self, value: str) -> str:
        return self.apply("Mul", value, self.apply("Sigmoid", value))

    def norm(self, value: str, layer: nn.LayerNorm) -> str:
        scale, offset = self.weight(layer.weight), self.weight(layer.bias)
        return self.apply("LayerNormalization", value, scale, offset, epsilon=layer.eps)

    def shifted(self, value: str, margin: int, length: int, step: int = 1) -> list[str]:
        """Return, for each place in a kernel, the frames that it meets."""
        padded = self.apply("Pad", value, self.integers([margin, 0, margin, 0]))
        ends = [at - length + 1 or 2**31 for at in range(length)]
        return [
            self.apply("Slice", padded, *(self.integers([n]) for n in (at, end, 0, step)))
            for at, end in enumerate(ends)
        ]

    def convolution(self, value: str, layer: Convolution) -> str:
        spans = self.apply("Concat", *self.shifted(value, 1, layer.length, layer.step), axis=1)
        return self.silu(self.linear(spans, layer.linear))

    def local(self, value: str, block: LocalBlock) -> str:
        assert block.mix.bias is not None
        by_channel = self.reshape(self.apply("Transpose", value), 1, network.WIDTH, 1, -1)
        mix = self.apply(
            "Conv",
            *(by_channel, self.weight(block.mix.weight), self.weight(block.mix.bias)),
            group=network.WIDTH,
            pads=[0, network.REACH // 2] * 2,
        )
        by_frame = self.apply("Transpose", self.reshape(mix, network.WIDTH, -1))
        mixed = self.norm(self.apply("Add", value, by_frame), block.norm)
        return self.linear(self.silu(self.linear(mixed, block.widen)), block.narrow)

    def attention(self, value: str, block: AttentionBlock) -> str:
        size = network.WIDTH // network.HEADS
        asked = self.linear(self.norm(value, block.norm), block.ask)
        parts = self.reshape(asked, -1, 3, network.HEADS, size)
        query, key, answer = (
            self.apply("Transpose", self.apply("Gather", parts, self.integers(at), axis=1), perm=to)
            for at, to in enumerate(([1, 0, 2], [1, 2, 0], [1, 0, 2]))
        )
        likeness = self.apply("Mul", self.apply("MatMul", query, key), self.constant(size**-0.5))
        attended = self.apply("MatMul", self.apply("Softmax", likeness), answer)
        by_frame = self.apply("Transpose", attended, perm=[1, 0, 2])
        return self.linear(self.reshape(by_frame, -1, network.WIDTH), block.answer)

    def sounding(self, log_mel: str) -> str:
        strongest = self.apply("ReduceMax", self.reshape(log_mel, -1, 2 * BANDS), axes=[1])
        slope = 1 / (network.SOUNDING - network.PAUSE)
        rising = self.affine(strongest, [[slope]], -slope * network.PAUSE)
        weights = self.apply("Clip", rising, self.constant(network.SMALL), self.constant(1))
        return self.reshape(self.apply("Div", weights, self.apply("ReduceSum", weights)), 1, -1)

    def statistics(self, value: str, shares: str | None) -> str:
        def mean(of: str) -> str:
            if shares:
                return self.apply("MatMul", shares, of)
            return self.apply("ReduceMean", of, axes=[0])

        centre = mean(value)
        centred = self.apply("Sub", value, centre)
        variance = mean(self.apply("Mul", centred, centred))
        spread = self.apply("Sqrt", self.apply("Add", variance, self.constant(network.SMALL)))
        return self.apply("Concat", centre, spread, axis=1)
