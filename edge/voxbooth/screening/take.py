"""One attempt at a vowel, from its first window until the tracker closes it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import HOP, RATE_HZ, WINDOW, Floats
from voxbooth.screening.levels import LEAD, TICK, TICKS_PER_HOP, TICKS_PER_WINDOW

STEADY_SHARE = 0.6
"""How much of a sound the gate must pass. Speech and music hold a vowel for less."""
CERTAINTY = 0.85
"""The gate's least mean probability over a take. A machine can pass for a vowel, but barely."""


class Heard(NamedTuple):
    """What the model made of one window."""

    open_vowel: float
    """The probability of a held /a/."""
    other_vowel: float
    """The probability of another held vowel, for which no score has been validated."""
    drowned_vowel: float
    """The probability of a held vowel in loud noise."""
    score: float
    severity: float | None
    frames: Floats
    """The window's rows of the frame table."""

    @property
    def any_vowel(self) -> float:
        return self.open_vowel + self.other_vowel + self.drowned_vowel


class Scored(NamedTuple):
    window: int
    level_db: float
    heard: Heard


@dataclass
class Take:
    first_window: int
    last_window: int
    """The latest that held a vowel."""
    level_db: float
    """That window's level."""
    onset_tick: int
    before_db: list[float]
    """The hop levels before the onset."""
    room_db: float | None
    hops: list[Floats]
    """The audio from the first window on. It lives in memory only, and only until the verdict."""
    scored: list[Scored] = field(default_factory=list)
    other_vowel_windows: int = 0
    drowned_windows: int = 0
    any_vowel_sum: float = 0.0
    open_vowel_sum: float = 0.0
    vowel_ticks: int = TICKS_PER_WINDOW
    """How much of the sound lies in windows that the gate passed."""
    announced: bool = False
    """Whether it has shown itself to be an attempt, so that its windows are reported."""
    reported: int = 0

    # Known once it is closed.
    end_s: float = 0.0
    noise_db: float | None = None
    interrupted: bool = False
    endless: bool = False

    @property
    def start_s(self) -> float:
        return (LEAD + self.onset_tick * TICK) / RATE_HZ if self.onset_tick else 0.0

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def end_tick(self) -> int:
        """Where the latest window of vowel ends."""
        return self.last_window * TICKS_PER_HOP + TICKS_PER_WINDOW

    @property
    def is_steady(self) -> bool:
        return self.vowel_ticks * TICK / RATE_HZ >= STEADY_SHARE * self.duration_s

    @property
    def unscored_windows(self) -> int:
        return self.other_vowel_windows + self.drowned_windows

    @property
    def is_voice(self) -> bool:
        return self.any_vowel_sum >= CERTAINTY * (len(self.scored) + self.unscored_windows)

    @property
    def is_open_vowel(self) -> bool:
        scored = len(self.scored)
        return scored > self.unscored_windows and self.open_vowel_sum >= CERTAINTY * scored

    def add(self, window: int, level_db: float, heard: Heard) -> None:
        self.vowel_ticks += min((window - self.last_window) * TICKS_PER_HOP, TICKS_PER_WINDOW)
        self.last_window = window
        self.level_db = level_db
        self.any_vowel_sum += heard.any_vowel
        if heard.open_vowel >= max(heard.other_vowel, heard.drowned_vowel):
            self.scored.append(Scored(window, level_db, heard))
            self.open_vowel_sum += heard.open_vowel
        elif heard.other_vowel >= heard.drowned_vowel:
            self.other_vowel_windows += 1
        else:
            self.drowned_windows += 1

    def signal(self) -> Floats:
        """Return the audio from the first scored window to the last."""
        start, last = ((self.scored[at].window - self.first_window) * HOP for at in (0, -1))
        return np.concatenate(self.hops)[start : last + WINDOW]
