"""The one signal path: samples in, window, phonation and sentence records out."""

from bisect import insort
from collections.abc import Iterable
from math import log2
from typing import NamedTuple

import numpy as np

from voxbooth.audio.files.decoded import Coding
from voxbooth.audio.resample import Resampler
from voxbooth.core.clock import HOP_S, WINDOW_S, Floats, Indices
from voxbooth.core.records import Phonation, Sentence, Window
from voxbooth.features.analysis import Windows
from voxbooth.features.gate import gate_features
from voxbooth.model.loading import Model
from voxbooth.screening.levels import TICK_S, TICKS_PER_HOP, mean_db
from voxbooth.screening.noise import NoiseFloor
from voxbooth.screening.objections import Source
from voxbooth.screening.speech import SpeechFinder, Utterance, may_be_reading
from voxbooth.screening.take import Heard, Scored, Take
from voxbooth.screening.tracker import Tracker
from voxbooth.screening.verdict import Criteria, judge_speech, judge_vowel, pooled_score
from voxbooth.screening.voices import SCORE_DIGITS, Thresholds, Voice, is_same_speaker

Found = Window | Phonation | Sentence
Records = list[Found]
_OWN_OCTAVES = 0.5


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
    speaking: bool
    """Whether talk is being heard while a sentence is expected."""


class _Expected(NamedTuple):
    vowel: Voice
    language: str | None


class Screener:
    """Screens one stream of mono samples. How it is cut into blocks makes no difference."""

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        *,
        min_duration_s: float = 1.0,
        threshold: float | None = None,
        sentence_threshold: float | None = None,
        coding: Coding | None = None,
        finds_speech: bool = False,
    ) -> None:
        """With `finds_speech`, as in a file, all speech is measured and none is scored here."""
        self.min_duration_s = min_duration_s
        self.voices: dict[str, Voice] = {}
        """Those of the answered takes that the latest call returned, by id."""
        self.coding, self._finds_speech = coding, finds_speech
        self._scores: list[float] = []
        self._spectrum: Floats | None = None
        self._floor = NoiseFloor()
        self._after_gap = self._cut_a_take = False
        self._latest_vowel: Voice | None = None
        self._expected: _Expected | None = None
        self.model = model
        self._start(rate_hz, origin_s=0.0)
        self.use(model, threshold, sentence_threshold)

    def use(
        self, model: Model, threshold: float | None = None, sentence_threshold: float | None = None
    ) -> None:
        """Change the model or the thresholds, but never within a take or before its sentence."""
        self._next = model, Thresholds.of(model.card, threshold, sentence_threshold)
        self._swap_if_idle()

    @property
    def threshold(self) -> float:
        return self.thresholds.vowel

    def expect_sentence(self, language: str | None) -> bool:
        """Listen for speech from whoever held the vowel that the latest call answered.

        It lasts until a sentence is answered, or until `stop_expecting`. Returns False, and does
        nothing, if there was no such vowel or the model has not learned from sentences. With no
        new vowel, a sentence that is already expected changes its language.
        """
        vowel = self._latest_vowel or (self._expected and self._expected.vowel)
        if not (vowel and self.model.card.sentence):
            return False
        self._expected = _Expected(vowel, language)
        self._follow_speech()
        return True

    def stop_expecting(self) -> None:
        self._expected = None
        self._follow_speech()

    def is_visitors(self, take: Phonation) -> bool:
        """Say whether a vowel just returned may be that of the person whose sentence is due."""
        takes = self.model.card.takes
        if not (takes and self._expected):
            return True
        if voice := self.voices.get(take.id):
            return is_same_speaker(takes.limits, self._expected.vowel, voice)
        # Of a spoilt take, only the pitch is known.
        known_hz = self._expected.vowel.f0_hz
        return not (take.f0_hz and known_hz) or abs(log2(take.f0_hz / known_hz)) < _OWN_OCTAVES

    def feed(self, samples: Floats, *, may_wait: bool = False) -> Records:
        """With `may_wait`, small blocks cost less. No record is later, but `live` may lag."""
        self._received += len(samples)
        self.voices, self._latest_vowel = {}, None
        resampled = self._resampler.process(samples)
        records = self._records(self._tracker.feed(resampled, may_wait=may_wait))
        self._swap_if_idle()
        return records

    @property
    def spare_s(self) -> float:
        """How much more audio must come before there can be a record."""
        return self._tracker.due_s - self._received / self._rate_hz

    def gap(self, lost_s: float = 0.0, *, rate_hz: int | None = None) -> Records:
        """Audio was lost here. No window spans the gap, and a take that it cuts is a retry."""
        waiting = self._records(self._tracker.catch_up())
        take = self._tracker.take
        still_the_same = self._cut_a_take and take is not None and self._is_remainder(take)
        records = self._records(self._tracker.end(interrupted=True))
        if records or self._tracker.levels.ticks * TICK_S > WINDOW_S:
            self._cut_a_take = any(isinstance(at, Phonation) for at in records) or still_the_same
        self._after_gap = self._after_gap or self._received > 0
        self._start(
            rate_hz or self._rate_hz, self._origin_s + self._received / self._rate_hz + lost_s
        )
        self._swap_if_idle()
        return waiting + records

    def finish(self) -> Records:
        """The stream has reached its natural end, which ends a phonation normally."""
        rest = self._resampler.process(np.empty(0, np.float32), last=True)
        records = self._records(self._tracker.feed(rest)) + self._records(self._tracker.catch_up())
        return records + self._records(self._tracker.end(interrupted=False))

    @property
    def live(self) -> Live:
        levels, take = self._tracker.levels, self._tracker.take
        latest = levels.between(levels.ticks - TICKS_PER_HOP, levels.ticks)
        held = take if take and take.reported else None
        return Live(
            holding=held is not None,
            held_s=(held.end_tick - held.onset_tick) * TICK_S if held else 0.0,
            rolling=pooled_score(self._scores, self.model.card) if self._scores else None,
            level_dbfs=round(mean_db(latest), 1) if latest and not levels.constant_ticks else None,
            noise_floor_dbfs=None if self._floor.db is None else round(self._floor.db, 1),
            constant_s=levels.constant_ticks * TICK_S,
            spectrum=self._spectrum if held else None,
            speaking=bool(self._tracker.speech and self._tracker.speech.speaking and not held),
        )

    def _start(self, rate_hz: int, origin_s: float) -> None:
        self._rate_hz = rate_hz
        self._origin_s = origin_s
        self._received = 0
        self._resampler = Resampler(rate_hz)
        self._tracker = Tracker(self._assess, self._floor)
        self._suit_tracker()

    def _swap_if_idle(self) -> None:
        busy = self._tracker.take or self._expected or self._latest_vowel
        if not busy:
            model, self.thresholds = self._next
            if model is not self.model:
                self.model = model
                self._suit_tracker()

    def _suit_tracker(self) -> None:
        self._tracker.judged = self.model.card.takes is not None
        self._follow_speech()

    def _follow_speech(self) -> None:
        takes, finder = self.model.card.takes, None
        if takes and self._expected:
            finder = SpeechFinder(self._expected.vowel.level_db - takes.limits.most_fall_db)
        elif takes and takes.sentence and self._finds_speech:
            finder = SpeechFinder()
        self._tracker.speech = finder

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

    def _records(self, found: Iterable[Scored | Take | Utterance]) -> Records:
        records: Records = []
        for item in found:
            if isinstance(item, Take):
                records += self._phonation(item)
            elif isinstance(item, Utterance):
                records += self._sentence(item)
            elif not (self._tracker.take and self._is_remainder(self._tracker.take)):
                records.append(self._window(item))
        return records

    def _window(self, scored: Scored) -> Window:
        score = round(scored.heard.score, SCORE_DIGITS)
        insort(self._scores, score)
        t_s = round(self._origin_s + scored.window * HOP_S + WINDOW_S / 2, 3)
        return Window(t_s, score, pooled_score(self._scores, self.model.card))

    def _phonation(self, take: Take) -> Records:
        remainder, records = self._is_remainder(take), Records()
        # If its first part was reported, that is enough: one take is one retry.
        if not (remainder and self._cut_a_take) and (
            vowel := judge_vowel(take, self._criteria, interrupted=take.interrupted or remainder)
        ):
            if self._tracker.speech and not (self._expected and may_be_reading(vowel.phonation)):
                records += self._records(self._tracker.speech.leave_out(take.start_s))
            if not (take.reported or remainder) and (take.announced or vowel.voice):
                records += map(self._window, vowel.windows)
            if vowel.voice:
                self._latest_vowel = self.voices[vowel.phonation.id] = vowel.voice
            records.append(vowel.phonation)
        self._scores = []
        return records

    def _sentence(self, talk: Utterance) -> Records:
        vowel, language = self._expected or (None, None)
        judged = judge_speech(talk, self._criteria, vowel, language)
        if judged is None:
            return []
        sentence, voice = judged
        if voice:
            self.voices[sentence.id] = voice
            if self._expected:
                self.stop_expecting()
        return [sentence]

    @property
    def _criteria(self) -> Criteria:
        source = Source(self._rate_hz, self.coding)
        return Criteria(self.model, self.thresholds, self.min_duration_s, source, self._origin_s)

    def _is_remainder(self, take: Take) -> bool:
        """Say whether the take was already sounding when the audio came back."""
        return self._after_gap and take.onset_tick < TICKS_PER_HOP


def _by_window(values: Floats, window: Indices) -> list[float]:
    """Return the median of each window's rows."""
    if window[-1] - window[0] + 1 == len(values):
        return list(values.tolist())
    groups = np.split(values, np.flatnonzero(np.diff(window)) + 1)
    return [float(np.median(group)) for group in groups]
