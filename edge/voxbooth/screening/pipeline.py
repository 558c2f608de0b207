"""The one signal path: samples in, window and phonation records out."""

from bisect import insort
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from voxbooth.audio.resample import Resampler
from voxbooth.core.clock import HOP_S, WINDOW_S, Floats, Indices
from voxbooth.core.records import Phonation, Window
from voxbooth.features.analysis import Windows
from voxbooth.features.gate import gate_features
from voxbooth.model.loading import Model
from voxbooth.screening.levels import TICK_S, TICKS_PER_HOP, mean_db
from voxbooth.screening.noise import NoiseFloor
from voxbooth.screening.take import Heard, Scored, Take
from voxbooth.screening.tracker import Found, Tracker
from voxbooth.screening.verdict import SCORE_DIGITS, Criteria, judge, pooled_score

Records = list[Window | Phonation]


class Live(NamedTuple):
    """What a display can show right now."""

    holding: bool
    held_s: float
    rolling: float | None
    level_dbfs: float | None
    noise_floor_dbfs: float | None
    constant_s: float
    """For how long the input has been constant samples."""
    spectrum: Floats | None
    """The latest window's log modulation depth, while a vowel is held."""


class Screener:
    """Screens one stream of mono samples. How it is cut into blocks makes no difference."""

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        *,
        min_duration_s: float = 1.0,
        threshold: float | None = None,
    ) -> None:
        self.min_duration_s = min_duration_s
        self._scores: list[float] = []
        self._spectrum: Floats | None = None
        self._floor = NoiseFloor()
        self._after_gap = self._cut_a_take = False
        self._start(rate_hz, origin_s=0.0)
        self.use(model, threshold)

    def use(self, model: Model, threshold: float | None = None) -> None:
        """Change the model or the threshold, but never within a phonation."""
        chosen = model.card.threshold if threshold is None else threshold
        self._next = model, round(chosen, SCORE_DIGITS)
        self._swap_if_idle()

    def feed(self, samples: Floats) -> Records:
        self._received += len(samples)
        records = self._records(self._tracker.feed(self._resampler.process(samples)))
        self._swap_if_idle()
        return records

    def gap(self, lost_s: float = 0.0, *, rate_hz: int | None = None) -> Records:
        """Audio was lost here. No window spans the gap, and a take that it cuts is a retry."""
        take = self._tracker.take
        still_the_same = self._cut_a_take and take is not None and self._is_remainder(take)
        records = self._records(self._tracker.end(interrupted=True))
        if records or self._tracker.levels.ticks * TICK_S > WINDOW_S:
            self._cut_a_take = bool(records) or still_the_same
        self._after_gap = self._after_gap or self._received > 0
        self._start(
            rate_hz or self._rate_hz, self._origin_s + self._received / self._rate_hz + lost_s
        )
        self._swap_if_idle()
        return records

    def finish(self) -> Records:
        """The stream has reached its natural end, which ends a phonation normally."""
        rest = self._resampler.process(np.empty(0, np.float32), last=True)
        records = self._records(self._tracker.feed(rest))
        return records + self._records(self._tracker.end(interrupted=False))

    @property
    def live(self) -> Live:
        levels, take = self._tracker.levels, self._tracker.take
        latest = levels.between(levels.ticks - TICKS_PER_HOP, levels.ticks)
        held = take if take and take.announced else None
        return Live(
            holding=held is not None,
            held_s=(held.end_tick - held.onset_tick) * TICK_S if held else 0.0,
            rolling=pooled_score(self._scores, self.model.card) if self._scores else None,
            level_dbfs=round(mean_db(latest), 1) if latest and not levels.constant_ticks else None,
            noise_floor_dbfs=None if self._floor.db is None else round(self._floor.db, 1),
            constant_s=levels.constant_ticks * TICK_S,
            spectrum=self._spectrum if held else None,
        )

    def _start(self, rate_hz: int, origin_s: float) -> None:
        self._rate_hz = rate_hz
        self._origin_s = origin_s
        self._received = 0
        self._resampler = Resampler(rate_hz)
        self._tracker = Tracker(self._assess, self._floor)

    def _swap_if_idle(self) -> None:
        if self._tracker.take is None:
            self.model, self.threshold = self._next

    def _assess(self, windows: Windows) -> list[Heard]:
        rows = self.model.front_end.rows(windows)
        vowels, scores, severities = self.model.run(gate_features(windows), rows.values)
        self._spectrum = windows.log_depth[-1]
        ratings = (
            [None] * windows.count if severities is None else _by_window(severities, rows.window)
        )
        answers = zip(
            vowels.tolist(), _by_window(scores, rows.window), ratings, windows.frames, strict=True
        )
        return [Heard._make((*vowel, *rest)) for vowel, *rest in answers]

    def _records(self, found: Iterable[Found]) -> Records:
        records: Records = []
        for item in found:
            if isinstance(item, Scored):
                records += self._window(item)
            else:
                records += self._phonation(item)
        return records

    def _window(self, scored: Scored) -> Records:
        if self._tracker.take and self._is_remainder(self._tracker.take):
            return []
        score = round(scored.heard.score, SCORE_DIGITS)
        insort(self._scores, score)
        t_s = round(self._origin_s + scored.window * HOP_S + WINDOW_S / 2, 3)
        return [Window(t_s, score, pooled_score(self._scores, self.model.card))]

    def _phonation(self, take: Take) -> Records:
        self._scores = []
        if self._is_remainder(take):
            if self._cut_a_take:
                return []  # Its first part was reported, and one take is one retry.
            take.interrupted = True
        phonation = judge(
            take, Criteria(self.model, self.threshold, self.min_duration_s, self._rate_hz)
        )
        start_s, end_s = (round(self._origin_s + at, 3) for at in (take.start_s, take.end_s))
        return [msgspec.structs.replace(phonation, start_s=start_s, end_s=end_s)]

    def _is_remainder(self, take: Take) -> bool:
        """Say whether the take was already sounding when the audio came back."""
        return self._after_gap and take.onset_tick < TICKS_PER_HOP


def _by_window(values: Floats, window: Indices) -> list[float]:
    """Return the median of each window's rows."""
    if window[-1] - window[0] + 1 == len(values):
        return list(values.tolist())
    groups = np.split(values, np.flatnonzero(np.diff(window)) + 1)
    return [float(np.median(group)) for group in groups]
