"""Whole takes as the encoder describes them: each as recorded, and in other throats and booths."""

import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from voxbooth.audio.synthetic import vowel
from voxbooth.core.clock import RATE_HZ, WINDOW, Floats, Indices
from voxbooth.features.frames import frame_table
from voxbooth.listening.pauses import bursts, without_pauses
from voxbooth.model.hearing import CONDITIONS, FAULTS, SOUNDS, Condition, Fault, Sound
from voxbooth.visit.tasks.vowel import LONGEST_HEARD_S
from voxbooth_trainer.arrays import Mask
from voxbooth_trainer.augmentation import acoustics, booths, nuisances, recorders, sounds, throats
from voxbooth_trainer.augmentation.acoustics import log_uniform, muffled
from voxbooth_trainer.augmentation.sounds import KINDS, synthesise
from voxbooth_trainer.cache import ArrayCache, digest, fingerprint, probe_sound
from voxbooth_trainer.judge.network import WIDTH, Encoder
from voxbooth_trainer.policy import PAUSE_DB

UNKNOWN = -1
_LIKE_THROAT = 0.06
_VOWEL_S = (0.55, LONGEST_HEARD_S)
_SENTENCE_S = (1.1, 4.0)
# Those that slip past a judge most often come more often, so that the heads learn to bear them.
_FAULTS: tuple[Fault, ...] = (*FAULTS, "compressed", "compressed", "echo", "suppressed")
_SOUND_COPIES = 20
_BURST_COPIES = 12
_BURST_S = 0.9
"""A shorter sound between words is judged as speech is, with its pauses cut off."""
_FROM_A_THROAT = ("cough", "sneeze", "laugh", "breath")
_NUISANCES_PER_VOWEL, _NUISANCES_PER_SENTENCE = 3, 5
_LATEST_START = RATE_HZ // 25
_SHIFTED_S = 2.0
SYNTHETIC_PER_KIND = 200
_VOICE = "voice"
SYNTHETIC = (*KINDS, _VOICE)


class Example(NamedTuple):
    signal: Floats
    sound: Sound
    condition: Condition | None
    same_voice: bool = False
    """Whether the speaker's label and ratings still hold for it."""


class Described(NamedTuple):
    """One row for each example."""

    descriptions: Floats
    sounds: Indices
    conditions: Indices
    same_voice: Mask


@dataclass(frozen=True)
class Studio:
    """Makes a recording's examples. They depend on the seed and on its samples alone."""

    encoder: Encoder
    ambience: Sequence[Floats] = ()
    seed: int = 0
    cache: ArrayCache = field(default_factory=ArrayCache, compare=False)

    def voice(self, signal: Floats, sound: Sound, copies: int) -> Described:
        """Return the same voice in `copies` booths, of which two in five have a fault."""
        examples = self._booths(signal, sound, copies, self._rng(signal, 0))
        return self._describe(examples, f"{copies} booths", sound, signal)

    def shifts(self, signal: Floats, sound: Sound) -> Floats:
        """Return a row for each of a few nuisances: how it alone changes a voice's description."""
        rng = self._rng(signal, 2)
        part = throats.excerpt(signal, rng, round(_SHIFTED_S * RATE_HZ))
        kinds = nuisances.OF_SPEECH if sound == "speech" else nuisances.OF_VOWELS
        count = _NUISANCES_PER_SENTENCE if sound == "speech" else _NUISANCES_PER_VOWEL
        # Where the frames happen to fall is a nuisance too.
        versions = (
            kinds[at](part[rng.integers(_LATEST_START) :], rng, self.ambience)
            for at in rng.choice(len(kinds), count, replace=False).tolist()
        )
        examples = (Example(at, sound, None) for at in chain([part], versions))
        rows = self._describe(examples, "shifts", sound, signal).descriptions
        return rows[1:] - rows[:1]

    def odd_voices(self, signal: Floats, sound: Sound) -> Described:
        """Return what only the judge learns from: the oddest throats, and sounds that are none."""
        rng = self._rng(signal, 1)
        made: list[tuple[Floats, Sound]]
        if sound == "other":
            parts = (_excerpt(signal, rng, (0.6, 3.0)) for _ in range(_SOUND_COPIES))
            made = [(throats.faster(at, 2 ** rng.uniform(-0.4, 0.4)), sound) for at in parts]
            short = [at for at in bursts(signal, PAUSE_DB) if len(at) < 2 * _BURST_S * RATE_HZ]
            for at in rng.choice(len(short), _BURST_COPIES) if short else ():
                burst = throats.faster(short[at], 2 ** rng.uniform(-0.3, 0.3))
                made.append((burst[: round(_BURST_S * RATE_HZ) - 1], sound))
        elif sound == "speech":
            words = throats.like_throat(_excerpt(signal, rng, (0.5, 2.0)), rng, 0.2)
            made = [(throats.any_reading(words, rng, whispers=0.25), sound)]
        else:
            made = list(_odd_vowels(signal, sound, rng))
        return self._describe(self._anywhere(made, rng), "odd voices", sound, signal)

    def synthetic(self, kind: str) -> Described:
        """Return examples of one of SYNTHETIC."""
        rng = np.random.default_rng([self.seed, SYNTHETIC.index(kind)])
        if kind == _VOICE:
            # No real patient's breath can be told from the room's noise for sure. A model's can.
            vowels = (_model_vowel(rng) for _ in range(10 * SYNTHETIC_PER_KIND))
            return self._describe(self._anywhere(((at, "open_vowel") for at in vowels), rng), kind)
        # Somebody who hums has made an attempt, and is told to open their mouth.
        sound: Sound = "other_vowel" if kind == "humming" else "other"
        count = SYNTHETIC_PER_KIND * (12 if kind == "instrument" else 1)  # Nearest to a voice.
        durations_s = rng.uniform(0.6, 2.5, count).tolist()
        if kind in _FROM_A_THROAT:
            durations_s += rng.uniform(0.3, _BURST_S, 2 * SYNTHETIC_PER_KIND).tolist()
        made = ((synthesise(kind, duration_s, rng), sound) for duration_s in durations_s)
        return self._describe(self._anywhere(made, rng), kind)

    def _booths(
        self, signal: Floats, sound: Sound, count: int, rng: Generator
    ) -> Iterator[Example]:
        for number in range(count):
            copy = _excerpt(signal, rng, _SENTENCE_S if sound == "speech" else _VOWEL_S)
            copy = throats.like_throat(copy, rng, _LIKE_THROAT)
            if sound == "open_vowel" and rng.random() < 0.15:
                copy = throats.other_open_vowel(copy, rng)
            if sound == "speech":
                copy = throats.any_reading(copy, rng)
                copy = throats.between_pauses(copy, rng) if rng.random() < 0.5 else copy
            if number % 5 == 1:
                copy = muffled(copy, rng)
            fault = _FAULTS[rng.integers(len(_FAULTS))] if number % 5 in (2, 4) else None
            recorded = booths.record(copy, rng, self.ambience, fault)
            yield Example(recorded.signal, sound, recorded.condition, same_voice=True)

    def _anywhere(self, made: Iterable[tuple[Floats, Sound]], rng: Generator) -> Iterator[Example]:
        for signal, sound in made:
            as_it_is = booths.Recorded(signal, "clean")
            booth = (
                as_it_is if rng.random() < 0.2 else booths.in_any_booth(signal, rng, self.ambience)
            )
            yield Example(booth.signal, sound, None if sound == "other" else booth.condition)

    @cached_property
    def _settings(self) -> str:
        """What examples depend on besides their recording: the code, the encoder, the noise."""
        modules = acoustics, booths, nuisances, recorders, sounds, throats, sys.modules[__name__]
        probe = without_pauses(probe_sound(), PAUSE_DB)
        signals = [self.encoder.describe(probe, frame_table(probe)), *self.ambience]
        return f"{self.seed} {PAUSE_DB} {fingerprint(modules, signals)}"

    def _describe(
        self, examples: Iterator[Example], name: str, sound: str = "", of: Floats | None = None
    ) -> Described:
        """Examples that an earlier run described are not made again."""
        key = f"{self._settings} {name} {sound} {'' if of is None else digest(of).hex()}"
        count = len(Described._fields)
        return Described(*self.cache.arrays(key, count, lambda: self._described(examples)))

    def _described(self, examples: Iterable[Example]) -> Described:
        heard = [at for at in examples if len(at.signal) >= WINDOW and at.signal.std() > 0]
        signals = (
            without_pauses(at.signal, PAUSE_DB) if _is_cut(at) else at.signal for at in heard
        )
        rows = [self.encoder.describe(signal, frame_table(signal)) for signal in signals]
        return Described(
            np.array(rows, np.float32).reshape(-1, WIDTH),
            np.array([SOUNDS.index(at.sound) for at in heard], np.intp),
            np.array([CONDITIONS.index(at.condition) if at.condition else UNKNOWN for at in heard]),
            np.array([at.same_voice for at in heard], bool),
        )

    def _rng(self, signal: Floats, use: int) -> Generator:
        return np.random.default_rng([self.seed, use, zlib.crc32(signal.tobytes())])


def _is_cut(example: Example) -> bool:
    is_burst = example.sound == "other" and len(example.signal) < _BURST_S * RATE_HZ
    return is_burst or example.sound == "speech"


def as_recorded(description: Floats, sound: Sound) -> Described:
    classes = (np.array([at]) for at in (SOUNDS.index(sound), CONDITIONS.index("clean")))
    return Described(description[None], next(classes), next(classes), np.ones(1, bool))


def joined(parts: Iterable[Described]) -> Described:
    descriptions, sounds, conditions, same_voice = map(np.concatenate, zip(*parts, strict=True))
    return Described(descriptions, sounds, conditions.astype(np.intp), same_voice)


def _odd_vowels(held: Floats, sound: Sound, rng: Generator) -> Iterator[tuple[Floats, Sound]]:
    is_open = sound == "open_vowel"
    for _ in range(5 if is_open else 8):
        yield throats.any_vowel(_excerpt(held, rng, _VOWEL_S), rng, is_open=is_open), sound
    if rng.random() < 0.7:
        yield throats.broken(_excerpt(held, rng, (1.0, LONGEST_HEARD_S)), rng), sound
    if is_open and rng.random() < 0.5:
        yield throats.closed(_excerpt(held, rng, _VOWEL_S), rng), "other_vowel"
    if is_open and rng.random() < 0.25:
        yield throats.unhuman(held, rng, RATE_HZ), "other"
    if is_open and rng.random() < 0.4:
        yield throats.voiceless(_excerpt(held, rng, (0.9, LONGEST_HEARD_S)), rng), sound
    if is_open and rng.random() < 0.25:
        yield throats.laughing(_excerpt(held, rng, _VOWEL_S), rng), "other"


def _model_vowel(rng: Generator) -> Floats:
    hoarseness = rng.random()
    held = vowel(
        rng.uniform(0.8, 2.2),
        RATE_HZ,
        f0_hz=log_uniform(rng, 70, 400),
        jitter_percent=0.2 * 20 ** (hoarseness * rng.uniform(0.5, 1)),
        shimmer_percent=18 ** (hoarseness * rng.uniform(0.6, 1)),
        hnr_db=rng.normal(32 - 34 * hoarseness, 4),
        drift_percent=rng.uniform(0.3, 2),
        seed=int(rng.integers(2**16, 2**32)),
    )
    held = throats.other_tract(held[2000:-2000], rng.uniform(0.85, 1.2))
    return throats.broken(held, rng) if rng.random() < 0.3 else held


def _excerpt(signal: Floats, rng: Generator, range_s: tuple[float, float]) -> Floats:
    longest_s = max(range_s[0], min(range_s[1], len(signal) / RATE_HZ))
    return throats.excerpt(signal, rng, int(rng.uniform(range_s[0], longest_s) * RATE_HZ))
