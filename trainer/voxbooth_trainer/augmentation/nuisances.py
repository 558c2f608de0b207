"""Single changes to a take that must not move its score.

Random booths teach a regression to be steady on the whole. These show it the direction in which
each kind of change pushes every voice, so that it can be made blind to that.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from voxbooth.core.clock import Floats
from voxbooth_trainer.augmentation import acoustics, recorders, throats
from voxbooth_trainer.augmentation.acoustics import add_noise, coloured_noise

Nuisance = Callable[[Floats, Generator, Sequence[Floats]], Floats]


def _hushed(signal: Floats, rng: Generator) -> Floats:
    return add_noise(signal, coloured_noise(len(signal), rng, 1), rng.uniform(42, 56))


def _dull(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    return _hushed(acoustics.muffled(signal, rng), rng)


def _boomy(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    corner_hz = rng.uniform(150, 350)
    return acoustics.filtered(signal, [corner_hz / 2, corner_hz * 4], [rng.uniform(6, 14), 0])


def _echo(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    return acoustics.reverberate(signal, rng, rng.uniform(0.4, 1), rng.uniform(4, 12))


def _near_walls(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    return acoustics.in_a_room(signal, rng, rng.uniform(4, 12), rng.uniform(1.2, 2.5))


def _hiss(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    noise = coloured_noise(len(signal), rng, rng.uniform(0, 1))
    return add_noise(signal, noise, rng.uniform(19, 30))


def _talk_behind(signal: Floats, rng: Generator, ambience: Sequence[Floats]) -> Floats:
    # The last third of the ambience is televisions.
    sources = ambience[2 * len(ambience) // 3 :] or [signal[::-1]]
    talk = sources[int(rng.integers(len(sources)))]
    behind = talk.take(rng.integers(len(talk)) + np.arange(len(signal)), mode="wrap")
    return add_noise(signal, behind, rng.uniform(17, 25))


def _rumble(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    return add_noise(signal, acoustics.rumble(len(signal), rng), rng.uniform(2, 12))


def _codec(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    return recorders.opus(signal, rng.uniform(14, 26))


def _stumbles(signal: Floats, rng: Generator, _: Sequence[Floats]) -> Floats:
    return _hushed(throats.halting(signal, rng), rng)


_OF_ANY: dict[str, Nuisance] = {
    "a dull microphone": _dull,
    "a boomy microphone": _boomy,
    "near walls": _near_walls,
    "hiss": _hiss,
    "talk behind": _talk_behind,
    "rumble": _rumble,
    "a codec": _codec,
}
OF_VOWELS = _OF_ANY | {"echo": _echo}
OF_SPEECH = _OF_ANY | {"stumbles": _stumbles}
"""In speech the judge hears echo, and asks again."""
