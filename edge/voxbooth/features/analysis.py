"""Consecutive windows, and the analyses that the gate, the measures and front ends share."""

from voxbooth.features.clock import Floats, count_windows


class Windows:
    """Consecutive windows of a stream. Window `first + i` is `signal[i * HOP:][:WINDOW]`."""

    def __init__(self, signal: Floats, first: int) -> None:
        self.signal = signal
        self.first = first
        self.count = count_windows(len(signal))


class Analyser:
    def windows(self, signal: Floats, first: int) -> Windows:
        return Windows(signal, first)
