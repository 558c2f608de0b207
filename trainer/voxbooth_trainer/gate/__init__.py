"""The sustained-vowel gate: a small network that decides which windows get a score."""

from voxbooth_trainer.gate.network import Gate, bundled_gate
from voxbooth_trainer.gate.training import train_gate

__all__ = ["Gate", "bundled_gate", "train_gate"]
