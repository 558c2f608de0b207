"""The encoder as torch trains it. graph.py writes the same arithmetic in ONNX."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxbooth.features.log_mel import BANDS
from voxbooth_trainer.judge import network

EARLY = 128
WIDTH = 192
HEADS = 4
REACH = 7
VOICE, QUALITY = (part.stop - part.start for part in (network.VOICE, network.QUALITY))
# A frame whose strongest band is under the first of these is a pause, which tells of the room and
# not of the voice. They are about 27 and 20 dB under a take's usual level.
PAUSE, SOUNDING = 0.3, 0.47
SMALL = 1e-4


def sounding(log_mel: Tensor) -> Tensor:
    """Return each pair of frames' share in the take's statistics, shape (takes, pairs, 1)."""
    strongest = log_mel.flatten(1).unflatten(1, (-1, 2 * BANDS)).amax(2, keepdim=True).float()
    weights = ((strongest - PAUSE) / (SOUNDING - PAUSE)).clamp(SMALL, 1)
    return weights / weights.sum(1, keepdim=True)


def statistics(frames: Tensor, shares: Tensor) -> Tensor:
    """Return the weighted mean and deviation over time, side by side."""
    frames = frames.float()
    mean = (frames * shares).sum(1)
    variance = ((frames - mean[:, None]).square() * shares).sum(1)
    return torch.cat([mean, (variance + SMALL).sqrt()], 1)


class Convolution(nn.Module):
    """A convolution over time, as one matrix so that the optimiser treats it like the others."""

    def __init__(self, inputs: int, outputs: int, length: int, step: int) -> None:
        super().__init__()
        self.length, self.step = length, step
        self.linear = nn.Linear(inputs * length, outputs)

    def forward(self, frames: Tensor) -> Tensor:
        padded = functional.pad(frames, (0, 0, 1, 1))
        last = padded.shape[1] - self.length + 1
        spans = [padded[:, at : at + last : self.step] for at in range(self.length)]
        return functional.silu(self.linear(torch.cat(spans, 2)))


class LocalBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Conv2d(WIDTH, WIDTH, (1, REACH), padding=(0, REACH // 2), groups=WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, frames: Tensor) -> Tensor:
        mixed = frames + self.mix(frames[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        changed: Tensor = frames + self.narrow(functional.silu(self.widen(self.norm(mixed))))
        return changed


class AttentionBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.ask, self.answer = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, frames: Tensor) -> Tensor:
        parts = self.ask(self.norm(frames)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)
        changed: Tensor = frames + self.answer(attended)
        return changed


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = Convolution(BANDS, EARLY, 3, 1)
        self.second = Convolution(EARLY, WIDTH, 4, 2)
        self.blocks = nn.Sequential(LocalBlock(), LocalBlock(), AttentionBlock(), LocalBlock())
        self.norm = nn.LayerNorm(WIDTH)
        self.bend = nn.Linear(WIDTH, WIDTH)
        self.voice = nn.Linear(4 * WIDTH, VOICE)
        self.quality = nn.Linear(4 * WIDTH + 2 * EARLY, QUALITY)

    def forward(self, log_mel: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the frames, and what describes the take's voice and its recording's quality."""
        early = self.first(log_mel)
        frames = self.norm(self.blocks(self.second(early)))
        both = torch.cat([frames, functional.silu(self.bend(frames))], 2)
        voiced = statistics(both, sounding(log_mel))
        # Pauses count here: they hold the noise and the echo.
        everything = statistics(early, torch.tensor(1 / early.shape[1]))
        return frames, self.voice(voiced), self.quality(torch.cat([voiced, everything], 1))
