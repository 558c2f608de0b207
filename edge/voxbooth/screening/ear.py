"""The one signal path: samples in, windows and examined takes out."""

from bisect import insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from voxbooth.audio.files.decoded import Coding
from voxbooth.audio.resample import Resampler
from voxbooth.core.clock import HOP_S, RATE_HZ, WINDOW_S, Floats, Indices
from voxbooth.core.records import Window
from voxbooth.core.snapshot import Picture
from voxbooth.features.analysis import Windows
from voxbooth.features.gate import gate_features
from voxbooth.listening.follower import Follower
from voxbooth.listening.held import Heard, HeldSound, Scored
from voxbooth.listening.levels import TICK_S, TICKS_PER_HOP, mean_db
from voxbooth.listening.noise import NoiseFloor
from voxbooth.listening.speech import SpeechFinder, Utterance
from voxbooth.listening.tracker import Tracker
from voxbooth.model.loading import Model
from voxbooth.model.policy import SCORE_DIGITS, Policy
from voxbooth.model.templates import Template, template_key
from voxbooth.visit.examination import examined
from voxbooth.visit.tasks.base import Context, Source, Take, Task
from voxbooth.visit.tasks.vowel import VOWEL, quantile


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
    picture: Picture | None
    speaking: bool
    """Whether talk is being heard while a step listens for it."""
    share_read: float = 0.0
    """How much of the sentence that was asked for has been recognised."""


class Ear:
    """Hears one stream of mono samples. How it is cut into blocks makes no difference.

    It always hears a held vowel, since that begins a visit, and besides that the task of `step`.
    """

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        *,
        min_duration_s: float = 1.0,
        policy: Policy | None = None,
        coding: Coding | None = None,
    ) -> None:
        self.model, self.policy = model, policy or model.card
        self.min_duration_s, self.coding = min_duration_s, coding
        self.step: Task = VOWEL
        self.finds: Sequence[Task] = ()
        """The tasks whose takes are looked for in every held sound, though nobody asked."""
        self.is_asleep = False
        """While it is, only the level is measured, so that the room's noise is known."""
        self.lag_hops = 0
        """With `may_wait`, windows and `live` may be this late. The end of a take never is."""
        self.taught: Mapping[str, Template] = {}
        """The site's own sentences, by `template_key`."""
        self.other_sound_s = 0.0
        """How much sound, while it listened for speech, was none."""
        self._level_db: float | None = None
        self._passage: str | None = None
        self._scores: list[float] = []
        self._spectrum: Floats | None = None
        self._floor = NoiseFloor()
        self._after_gap = self._cut_a_take = False
        self._start(rate_hz, origin_s=0.0)

    def use(self, model: Model, policy: Policy) -> bool:
        """Change the model or its thresholds, unless a sound is being held. Say whether it did."""
        if self._tracker.sound is None:
            self.model, self.policy, self._tracker.limits = model, policy, policy.listening
        return self._tracker.sound is None

    def listen_for(
        self, step: Task, level_db: float | None = None, passage: str | None = None
    ) -> None:
        """Begin a step anew. `level_db` is the visitor's, and talk far under it is not heard.

        If the visitor was given a `passage` whose template is known, only that is listened for.
        """
        self.step, self._level_db, self._passage = step, level_db, passage
        self._tracker.speech = self._finder() if step.accepts == "speech" else None
        self._tracker.limits = replace(self.policy.listening, **step.listening)

    def template_of(self, passage: str) -> Template | None:
        key, following = template_key(passage), self.policy.following
        return (self.taught.get(key) or following.templates.get(key)) if following else None

    def _finder(self) -> SpeechFinder | Follower:
        policy, level_db = self.policy, self._level_db
        if level_db is None:
            return SpeechFinder(policy.listening)
        if policy.following and (template := self.template_of(self._passage or "")):
            return Follower(template, self.model.encode, policy.following, level_db)
        falls_db = policy.limits.unheard_fall_db, policy.limits.most_fall_db
        return SpeechFinder(policy.listening, *(level_db - at for at in falls_db))

    def feed(self, samples: Floats, *, may_wait: bool = False) -> Iterator[Window | Take]:
        """With `may_wait`, small blocks cost less, and `live` may lag."""
        self._received += len(samples)
        self._tracker.is_asleep, self._tracker.lag_windows = self.is_asleep, self.lag_hops
        resampled = self._resampler.process(samples)
        return self._heard(self._tracker.feed(resampled, may_wait=may_wait))

    @property
    def spare_s(self) -> float:
        """How much more audio must come before anything can be found."""
        return self._tracker.due_s - self._received / self._rate_hz

    @property
    def position_s(self) -> float:
        """The time in the stream up to which it has listened."""
        return self._origin_s + self._tracker.position_s

    def gap(self, lost_s: float = 0.0, *, rate_hz: int | None = None) -> Iterator[Window | Take]:
        """Audio was lost here. No window spans the gap, and a take that it cuts is a retry."""
        yield from self._heard(self._tracker.catch_up())
        sound = self._tracker.sound
        still_the_same = self._cut_a_take and sound is not None and self._is_remainder(sound)
        found = list(self._heard(self._tracker.end(interrupted=True)))
        if found or self._tracker.levels.ticks * TICK_S > WINDOW_S:
            cut = (at.task.accepts == "held sound" for at in found if isinstance(at, Take))
            self._cut_a_take = any(cut) or still_the_same
        yield from found
        self._after_gap = self._after_gap or self._received > 0
        origin_s = self._origin_s + self._received / self._rate_hz + lost_s
        self._start(rate_hz or self._rate_hz, origin_s)

    def finish(self) -> Iterator[Window | Take]:
        """The stream has reached its natural end, which ends a take normally."""
        rest = self._resampler.process(np.empty(0, np.float32), last=True)
        yield from self._heard(self._tracker.feed(rest))
        yield from self._heard(self._tracker.catch_up())
        yield from self._heard(self._tracker.end(interrupted=False))

    @property
    def live(self) -> Live:
        levels, sound = self._tracker.levels, self._tracker.sound
        latest = levels.between(levels.ticks - TICKS_PER_HOP, levels.ticks)
        # A vowel in loud noise gets no window records, but its try must be seen to be heard.
        is_shown = sound and (sound.reported or (sound.is_any_vowel and not sound.announced))
        held, draw = sound if is_shown else None, self.step.draw
        if draw and sound and (is_shown or (sound.sustained and sound.after_pause)):
            held = sound
        return Live(
            holding=held is not None,
            held_s=(held.end_tick - held.onset_tick) * TICK_S if held else 0.0,
            rolling=quantile(self._scores, self.policy.quantile) if self._scores else None,
            level_dbfs=round(mean_db(latest), 1) if latest and not levels.constant_ticks else None,
            noise_floor_dbfs=None if self._floor.db is None else round(self._floor.db, 1),
            constant_s=levels.constant_ticks * TICK_S,
            spectrum=self._spectrum if held else None,
            picture=draw(held) if draw and held else None,
            speaking=bool(self._tracker.speech and self._tracker.speech.speaking and not held),
            share_read=self._tracker.speech.share_read if self._tracker.speech else 0.0,
        )

    def _start(self, rate_hz: int, origin_s: float) -> None:
        self._rate_hz = rate_hz
        self._origin_s = origin_s
        self._received = 0
        self._resampler = Resampler(rate_hz)
        self._tracker = Tracker(self._assess, self._floor, self.policy.listening)
        self.listen_for(self.step, self._level_db, self._passage)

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

    def _heard(self, found: Iterable[Scored | HeldSound | Utterance]) -> Iterator[Window | Take]:
        for item in found:
            if isinstance(item, HeldSound):
                yield from self._held(item)
            elif isinstance(item, Utterance):
                if self.step.accepts == "speech" and (take := self._take(self.step, item)):
                    yield take
                elif item.noise_db is not None:  # With no quieter side, it was the room itself.
                    self.other_sound_s += len(item.signal) / RATE_HZ
            elif self._is_scored(self._tracker.sound):
                yield self._window(item)

    def _window(self, scored: Scored) -> Window:
        score = round(scored.heard.score, SCORE_DIGITS)
        insort(self._scores, score)
        t_s = round(self._origin_s + scored.window * HOP_S + WINDOW_S / 2, 3)
        return Window(t_s, score, quantile(self._scores, self.policy.quantile))

    def _held(self, sound: HeldSound) -> Iterator[Window | Take]:
        remainder, speech = self._is_remainder(sound), self._tracker.speech
        sound.interrupted |= remainder
        task = self.step if self.step.accepts == "held sound" else VOWEL
        # If its first part was reported, that is enough: one take is one retry.
        is_skipped = (remainder and self._cut_a_take) or self._is_filler(sound)
        take = None if is_skipped else self._take(task, sound)
        if take and not self._is_filler(sound, take):
            # What is too short for a vowel may be the first words of a halting reading.
            if speech and not (isinstance(speech, Follower) and take.record.reason == "too_short"):
                yield from self._heard(speech.leave_out(sound.start_s))
            is_unsent = self._is_scored(sound) and not sound.reported
            if is_unsent and (sound.announced or not take.record.reason):
                yield from map(self._window, sound.voiced)
            yield take
        self._scores = []
        found = (at.find(sound, self._context) for at in self.finds if at.find)
        yield from filter(None, found)

    @property
    def _context(self) -> Context:
        source = Source(self._rate_hz, self.coding)
        return Context(self.model, self.policy, source, self.min_duration_s, self._origin_s)

    def _is_scored(self, sound: HeldSound | None) -> bool:
        """Say whether a sound's windows go out. A score means nothing at a step that measures."""
        return self.step.decides and not (sound and self._is_remainder(sound))

    def _take(self, task: Task, sound: HeldSound | Utterance) -> Take | None:
        take = task.hear(sound, self._context)
        return take and examined(take._replace(found_s=self.position_s), self.policy)

    def _is_filler(self, sound: HeldSound, take: Take | None = None) -> bool:
        """Say whether a held sound is an "uh", an "mm" or a drawl among the words of a reading.

        A long one is only if its `take` shows that it was no "aaah".
        """
        follower = self._tracker.speech
        is_closed = take is not None and take.record.reason == "no_vowel"
        return (
            isinstance(follower, Follower)
            and (is_closed or sound.duration_s < self.policy.limits.longest_filler_s)
            and (follower.was_reading(sound.start_s) or not sound.alone)
        )

    def _is_remainder(self, sound: HeldSound) -> bool:
        """Say whether a sound was already being held when the audio came back."""
        return self._after_gap and sound.onset_tick < TICKS_PER_HOP


def _by_window(values: Floats, window: Indices) -> list[float]:
    """Return the median of each window's rows."""
    if window[-1] - window[0] + 1 == len(values):
        return list(values.tolist())
    groups = np.split(values, np.flatnonzero(np.diff(window)) + 1)
    return [float(np.median(group)) for group in groups]
