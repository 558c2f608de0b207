"""Screening whole files as one visit, and pooling their takes into one result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from voxbooth.audio.files.decoded import Coding
from voxbooth.core.clock import Floats
from voxbooth.core.records import Finding, Phonation, Reason, Recording, Sentence, Window
from voxbooth.model.hearing import RATINGS
from voxbooth.model.loading import Model
from voxbooth.screening.measures import Measures
from voxbooth.screening.objections import Source, fault_of_source
from voxbooth.screening.pipeline import Found, Screener
from voxbooth.screening.voices import (
    SCORE_DIGITS,
    Thresholds,
    Voice,
    assess,
    is_same_speaker,
    pooled,
    rate,
    verdict_for,
    weighted_mean,
)

_AVERAGED = (*RATINGS, "level_dbfs", "snr_db", *Measures._fields[:-1])


def screen_recording(
    blocks: Iterable[Floats],
    rate_hz: int,
    model: Model,
    *,
    file: str,
    coding: Coding | None = None,
    **options: Any,
) -> Iterator[Found | Recording]:
    """Yield one file's records as they arise, and its `Recording` last."""
    visit = RecordedVisit(model, **options)
    yield from visit.screen(blocks, rate_hz, coding)
    yield visit.result(file)


class RecordedVisit:
    """The files of one person's turn. Its memory grows by a few numbers for each take."""

    def __init__(
        self,
        model: Model,
        *,
        language: str | None = None,
        min_duration_s: float = 1.0,
        threshold: float | None = None,
        sentence_threshold: float | None = None,
    ) -> None:
        self._model, self._language, self._min_duration_s = model, language, min_duration_s
        self._thresholds = Thresholds.of(model.card, threshold, sentence_threshold)
        self._open_scores: list[float] = []
        self._score_counts: Counter[float] = Counter()
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._findings: dict[Finding, None] = {}
        self._answered = 0
        self._answered_s = 0.0
        self._vowels: list[Voice] = []
        self._speech: list[tuple[Sentence, Voice]] = []
        self._longest_retry: Phonation | None = None
        self._longest_spoilt: Sentence | None = None
        self._unheard: Reason = "no_vowel"

    def screen(
        self, blocks: Iterable[Floats], rate_hz: int, coding: Coding | None = None
    ) -> Iterator[Found]:
        """Yield the records of one more file."""
        screener = Screener(
            self._model,
            rate_hz,
            min_duration_s=self._min_duration_s,
            threshold=self._thresholds.vowel,
            coding=coding,
            finds_speech=True,
        )
        self._unheard = fault_of_source(Source(rate_hz), self._model.card) or self._unheard
        for block in blocks:
            yield from (self._add(record, screener) for record in screener.feed(block))
        yield from (self._add(record, screener) for record in screener.finish())

    def result(self, file: str, *, with_speech: bool = True) -> Recording:
        card = self._model.card
        fields: dict[str, Any] = {"reason": self._unheard, "threshold": self._thresholds.vowel}
        if self._answered:
            fields |= {
                name: round(self._sums[name] / self._seconds[name], 2) for name in self._sums
            }
            fields |= {"duration_s": round(self._answered_s, 3), "findings": tuple(self._findings)}
            fields |= {"reason": None, "basis": ("vowel",)}
        elif self._longest_retry:
            names = ("reason", "duration_s", "findings", *_AVERAGED)
            fields |= {name: getattr(self._longest_retry, name) for name in names}
        if card.takes:
            fields |= self._assessed(self._speech if with_speech else [])
        elif self._answered:
            fields["score"] = self._window_score(card.quantile)
        return Recording(
            file=file,
            verdict=verdict_for(fields.get("score"), fields["threshold"], card),
            model=self._model.sha256,
            phonations=self._answered,
            language=self._language,
            **fields,
        )

    def _assessed(self, talk: list[tuple[Sentence, Voice]]) -> dict[str, Any]:
        card = self._model.card
        assert card.takes
        limits, vowel = card.takes.limits, pooled(self._vowels) if self._vowels else None
        # A clinic's recording also holds the examiner's talk.
        own = [at for at in talk if not vowel or is_same_speaker(limits, vowel, at[1])]
        loudest_db = max((voice.level_db for _, voice in own), default=0)
        own = [at for at in own if at[1].level_db >= loudest_db - limits.most_fall_db]
        speech = pooled([voice for _, voice in own]) if own else None
        fields: dict[str, Any] = {}
        if speech:
            cpps_db = weighted_mean([(at.cpps_db or 0, at.duration_s) for at, _ in own])
            fields = {
                "speech_s": round(speech.duration_s, 3),
                "speech_f0_hz": speech.f0_hz and round(speech.f0_hz, 1),
                "speech_cpps_db": cpps_db and round(cpps_db, 1),
            }
        elif self._longest_spoilt:
            fields = {"speech_reason": self._longest_spoilt.reason}
        if not vowel:
            return fields | rate(limits, None, speech)
        *decided, ratings = assess(card, self._thresholds, vowel, speech, self._language)
        return fields | ratings | dict(zip(("basis", "score", "threshold"), decided, strict=True))

    def _add(self, record: Found, screener: Screener) -> Found:
        if isinstance(record, Window):
            self._open_scores.append(record.score)
            return record
        voice = screener.voices.get(record.id)
        if isinstance(record, Sentence):
            if voice:
                self._speech.append((record, voice))
            elif not self._longest_spoilt or record.duration_s > self._longest_spoilt.duration_s:
                self._longest_spoilt = record
            return record
        if record.score is not None:
            self._add_answered(record, voice)
        elif not self._longest_retry or _seconds(record) > _seconds(self._longest_retry):
            self._longest_retry = record
        self._open_scores = []
        return record

    def _add_answered(self, phonation: Phonation, voice: Voice | None) -> None:
        self._vowels += [voice] if voice else []
        self._score_counts.update(self._open_scores)
        self._findings |= dict.fromkeys(phonation.findings)
        self._answered += 1
        self._answered_s += _seconds(phonation)
        for name in _AVERAGED:
            if (value := getattr(phonation, name)) is not None:
                self._sums[name] += value * _seconds(phonation)
                self._seconds[name] += _seconds(phonation)

    def _window_score(self, share: float) -> float:
        scores = sorted(self._score_counts)
        ends = np.cumsum([self._score_counts[score] for score in scores])
        place = share * (int(ends[-1]) - 1)
        ranks = [int(place), min(int(place) + 1, ends[-1] - 1)]
        low, high = (scores[at] for at in np.searchsorted(ends, ranks, side="right"))
        return round(float(low + (high - low) * (place - int(place))), SCORE_DIGITS)


def _seconds(phonation: Phonation) -> float:
    return phonation.end_s - phonation.start_s
