"""A sound that is held, from its first window until the tracker closes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import HOP, HOP_S, RATE_HZ, WINDOW, WINDOW_S, Floats
from voxbooth.features import frames, spectrum
from voxbooth.features.analysis import FRAMES_PER_HOP
from voxbooth.listening.levels import LEAD, TICK, TICKS_PER_HOP, TICKS_PER_WINDOW
from voxbooth.model.policy import Listening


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
class HeldSound:
    limits: Listening
    first_window: int
    last_window: int
    """The latest in which the sound was held."""
    level_db: float
    """That window's level."""
    onset_tick: int
    before_db: list[float]
    """The hop levels before the onset."""
    room_db: float | None
    after_pause: bool
    """Whether a pause, or the start of the stream, came before it."""
    hops: list[Floats]
    """The audio from the first window on. It lives in memory only, and only until the verdict."""
    lead: Floats
    """The audio from the onset to the first window, in which no voice was recognised yet."""
    held: dict[int, Scored] = field(default_factory=dict)
    """Every window in which the sound was held, whatever the gate made of it."""
    scored: list[Scored] = field(default_factory=list)
    """Those that the gate took for an open vowel."""
    sustained: bool = False
    """Whether it was ever held for longer than any syllable."""
    other_vowel_windows: int = 0
    drowned_windows: int = 0
    any_vowel_sum: float = 0.0
    open_vowel_sum: float = 0.0
    vowel_ticks: int = TICKS_PER_WINDOW
    """How much of the sound lies in windows that the gate passed."""
    announced: bool = False
    """Whether the gate is sure of it."""
    reported: int = 0
    """How many of its windows have gone out. From the first on, a screen shows it being held."""
    passed_window: int | None = None
    """The latest that the gate passed."""

    # Known once it is closed.
    end_s: float = 0.0
    noise_db: float | None = None
    alone: bool = False
    """Whether a pause, or an end of the stream, follows it too."""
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
        return self.vowel_ticks * TICK / RATE_HZ >= self.limits.steady_share * self.duration_s

    @property
    def unscored_windows(self) -> int:
        return self.other_vowel_windows + self.drowned_windows

    @property
    def is_voice(self) -> bool:
        return self.any_vowel_sum >= self.limits.certainty * (
            len(self.scored) + self.unscored_windows
        )

    @property
    def is_open_vowel(self) -> bool:
        scored = len(self.scored)
        return (
            scored > self.unscored_windows and self.open_vowel_sum >= self.limits.certainty * scored
        )

    @property
    def is_any_vowel(self) -> bool:
        """Whether the gate is sure of a held vowel: an open one, another, or a drowned one."""
        spoilt = self.unscored_windows >= self.limits.spoilt_windows
        return self.announced or (spoilt and self.is_steady and self.is_voice)

    @property
    def held_s(self) -> float:
        """How much of the sound lies in windows in which it was held."""
        steps = (later - earlier for earlier, later in pairwise(sorted(self.held)))
        return WINDOW_S + sum(min(step * HOP_S, WINDOW_S) for step in steps)

    @property
    def voiced(self) -> list[Scored]:
        """The windows of the open vowel in it or, if the gate found little of one, its loudest."""
        if 3 * len(self.scored) >= len(self.held):
            return self.scored
        # In a loud room, the noise on both sides of the voice may have been held with it.
        held = [self.held[window] for window in sorted(self.held)]
        top_db = sorted(at.level_db for at in held)[-1 - len(held) // 8]
        loudest = [at for at in held if at.level_db > top_db - self.limits.one_sound_db]
        # The loudest syllable of a phrase, heard alone, would pass for a vowel.
        return loudest if len(loudest) >= self.limits.spoilt_windows else held

    def hold(self, at: Scored) -> None:
        self.held[at.window] = at
        if at.window >= self.last_window:
            self.last_window, self.level_db = at.window, at.level_db

    def add(self, at: Scored) -> None:
        """Add a window that the gate passed."""
        window, _, heard = at
        if self.passed_window is not None:
            self.vowel_ticks += min((window - self.passed_window) * TICKS_PER_HOP, TICKS_PER_WINDOW)
        self.passed_window = window
        self.hold(at)
        self.any_vowel_sum += heard.any_vowel
        if heard.open_vowel >= max(heard.other_vowel, heard.drowned_vowel):
            self.scored.append(at)
            self.open_vowel_sum += heard.open_vowel
        elif heard.other_vowel >= heard.drowned_vowel:
            self.other_vowel_windows += 1
        else:
            self.drowned_windows += 1

    def signal(self, windows: Sequence[Scored]) -> Floats:
        """Return the audio from the first of these windows to the last."""
        start, last = ((windows[at].window - self.first_window) * HOP for at in (0, -1))
        if len(self.hops) > 1:
            self.hops = [np.concatenate(self.hops)]
        return self.hops[0][start : last + WINDOW]

    def whole_signal(self) -> Floats:
        """Return all of its audio and one hop more, once it is closed."""
        stop = len(self.lead) + round(self.end_s * RATE_HZ) - (self.first_window - 1) * HOP
        return np.concatenate([self.lead, *self.hops])[:stop]


def frames_of(windows: Sequence[Scored]) -> Floats:
    """Return one row for each frame from the first window on; NaN inside voice breaks."""
    starts = (np.array([at.window for at in windows]) - windows[0].window) * FRAMES_PER_HOP
    places = starts[:, None] + np.arange(spectrum.FRAMES_PER_WINDOW)
    table = np.full((places[-1, -1] + 1, frames.COLUMNS), np.nan, np.float32)
    table[places] = [at.heard.frames for at in windows]
    return table
