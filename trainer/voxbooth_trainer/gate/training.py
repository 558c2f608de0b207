"""Fitting the gate."""

import sys
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from voxbooth.core.clock import RATE_HZ, Floats, Indices
from voxbooth.features import gate
from voxbooth_trainer.augmentation import acoustics, booths, recorders, throats
from voxbooth_trainer.augmentation import sounds as synthesis
from voxbooth_trainer.augmentation.sounds import KINDS, synthesise
from voxbooth_trainer.cache import ArrayCache, digest, fingerprint, probe_sound
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import Entry, Sound
from voxbooth_trainer.corpora.vowels import sound_of
from voxbooth_trainer.gate import examples
from voxbooth_trainer.gate.network import (
    NO_VOWEL,
    OPEN_VOWEL,
    OTHER_VOWEL,
    Gate,
    export_gate,
)
from voxbooth_trainer.workers import SERIAL, Workers

SYNTHETIC_PER_KIND = 500
_LIKE_A_VOICE = ("machine", "engine", "airflow", "instrument")
_SYNTHETIC_S = 0.65
_LONGEST_SOUND = 60 * RATE_HZ
_MOST_RECORDINGS = 4000

Item = TypeVar("Item")


class Rows(NamedTuple):
    features: Floats
    classes: Indices


def rows_of(made: Iterable[examples.Example]) -> Rows:
    parts = [(NO_VOWEL, np.empty((0, gate.WIDTH), np.float32))]
    parts += [(kind, examples.unbroken_features(signal)) for kind, signal in made]
    return Rows(
        np.concatenate([features for _, features in parts]),
        np.concatenate([np.full(len(features), kind) for kind, features in parts]),
    )


def fit_gate(parts: Sequence[Rows], seed: int) -> Gate:
    features = np.concatenate([part.features for part in parts])
    classes = np.concatenate([part.classes for part in parts])
    scaler = StandardScaler().fit(features)
    network = MLPClassifier((96, 48), alpha=0.03, batch_size=256, max_iter=15, random_state=seed)
    with warnings.catch_warnings():
        # The fixed number of passes is part of the regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(scaler.transform(features), classes)
    return export_gate(scaler, network, features[::50])


def train_gate(
    voices: Sequence[Entry],
    sounds: Sequence[Sound],
    seed: int,
    ambience: Sequence[Floats] = (),
    workers: Workers = SERIAL,
) -> Gate:
    """Fit a gate on held /a/, on sentences and on other sounds, with synthetic sounds added.

    A sound of the kind `vowel a` is a further /a/, and `vowel i` and the like are other vowels.
    """
    recordings: list[Entry | Sound] = [*_some(voices, seed), *_some(sounds, seed)]
    return fit_gate(gate_rows(recordings, seed, ambience, workers), seed)


def gate_rows(
    recordings: Sequence[Entry | Sound], seed: int, ambience: Sequence[Floats], workers: Workers
) -> list[Rows]:
    """Return the rows of each recording, and then those of each kind of synthetic sound."""
    modules = acoustics, booths, recorders, synthesis, throats, examples, sys.modules[__name__]
    probe = examples.unbroken_features(probe_sound())
    cache, settings = (
        ArrayCache(),
        f"{seed} {SYNTHETIC_PER_KIND} {fingerprint(modules, [probe, *ambience])}",
    )

    def kept(name: str, made: Iterable[examples.Example]) -> Rows:
        return Rows(*cache.arrays(f"{settings} {name}", len(Rows._fields), lambda: rows_of(made)))

    def recorded(recording: Entry | Sound) -> Rows:
        signal, sound = load_signal(recording.path)[0], sound_of(recording)
        return kept(f"{sound} {digest(signal).hex()}", _examples_of(signal, sound, seed, ambience))

    return [
        *workers.map(recorded, recordings, "vowel gate"),
        *workers.map(lambda kind: kept(kind, _synthetic(kind, seed)), list(KINDS), "vowel gate"),
    ]


def _examples_of(
    signal: Floats, sound: str, seed: int, ambience: Sequence[Floats]
) -> Iterator[examples.Example]:
    rng = np.random.default_rng([seed, zlib.crc32(signal.tobytes())])
    if sound in ("speech", "other"):
        yield from examples.sound_examples(signal[:_LONGEST_SOUND], rng, spoken=sound == "speech")
    else:
        kind = OPEN_VOWEL if sound == "open_vowel" else OTHER_VOWEL
        yield from examples.vowel_examples(examples.longest_unbroken(signal), kind, rng, ambience)


def _synthetic(kind: str, seed: int) -> Iterator[examples.Example]:
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    for _ in range(SYNTHETIC_PER_KIND * (3 if kind in _LIKE_A_VOICE else 1)):
        yield NO_VOWEL, examples.in_any_room(synthesise(kind, _SYNTHETIC_S, rng), rng)


def _some(items: Sequence[Item], seed: int) -> list[Item]:
    order = np.random.default_rng(seed).permutation(len(items))
    return [items[at] for at in sorted(order[:_MOST_RECORDINGS])]
