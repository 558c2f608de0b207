"""Screening a whole file, and pooling its phonations into one result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from voxbooth.core.clock import Floats
from voxbooth.core.records import Phonation, Recording, Window
from voxbooth.model.loading import Model
from voxbooth.screening.measures import Measures
from voxbooth.screening.pipeline import Screener
from voxbooth.screening.verdict import SCORE_DIGITS, verdict_for

_AVERAGED = ("severity", "level_dbfs", "snr_db", *Measures._fields)


def screen_recording(
    blocks: Iterable[Floats],
    rate_hz: int,
    model: Model,
    *,
    file: str,
    min_duration_s: float = 1.0,
    threshold: float | None = None,
) -> Iterator[Window | Phonation | Recording]:
    """Yield a file's records as they arise, and its `Recording` last."""
    screener = Screener(model, rate_hz, min_duration_s=min_duration_s, threshold=threshold)
    pool = _Pool()
    for block in blocks:
        yield from map(pool.add, screener.feed(block))
    yield from map(pool.add, screener.finish())
    yield pool.recording(file, screener, narrowband=rate_hz < 2 * model.card.bandwidth_hz)


class _Pool:
    """Running totals, whose size does not grow with the file."""

    def __init__(self) -> None:
        self._open_scores: list[float] = []
        self._score_counts: Counter[float] = Counter()
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._answered = 0
        self._answered_s = 0.0
        self._longest_retry: Phonation | None = None

    def add(self, record: Window | Phonation) -> Window | Phonation:
        if isinstance(record, Window):
            self._open_scores.append(record.score)
            return record
        if record.score is not None:
            self._add_answered(record)
        elif not self._longest_retry or _seconds(record) > _seconds(self._longest_retry):
            self._longest_retry = record
        self._open_scores = []
        return record

    def recording(self, file: str, screener: Screener, *, narrowband: bool) -> Recording:
        score = self._score(screener.model.card.quantile) if self._answered else None
        fields: dict[str, Any] = {"reason": "narrowband" if narrowband else "no_vowel"}
        if self._answered:
            fields = {name: round(self._sums[name] / self._seconds[name], 2) for name in self._sums}
            fields["duration_s"] = round(self._answered_s, 3)
        elif self._longest_retry:
            names = ("reason", "duration_s", *_AVERAGED)
            fields = {name: getattr(self._longest_retry, name) for name in names}
        return Recording(
            file=file,
            verdict=verdict_for(score, screener.threshold, screener.model.card),
            score=score,
            threshold=screener.threshold,
            model=screener.model.sha256,
            phonations=self._answered,
            **fields,
        )

    def _add_answered(self, phonation: Phonation) -> None:
        self._score_counts.update(self._open_scores)
        self._answered += 1
        self._answered_s += _seconds(phonation)
        for name in _AVERAGED:
            if (value := getattr(phonation, name)) is not None:
                self._sums[name] += value * _seconds(phonation)
                self._seconds[name] += _seconds(phonation)

    def _score(self, share: float) -> float:
        scores = sorted(self._score_counts)
        ends = np.cumsum([self._score_counts[score] for score in scores])
        place = share * (int(ends[-1]) - 1)
        ranks = [int(place), min(int(place) + 1, ends[-1] - 1)]
        low, high = (scores[at] for at in np.searchsorted(ends, ranks, side="right"))
        return round(float(low + (high - low) * (place - int(place))), SCORE_DIGITS)


def _seconds(phonation: Phonation) -> float:
    return phonation.end_s - phonation.start_s
