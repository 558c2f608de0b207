"""A corpus's vowels and sentences as whole takes, found and described as a booth would."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import WINDOW, Floats
from voxbooth.core.records import TaskName
from voxbooth.features.frames import frame_table
from voxbooth.features.measures import Measures, measure, measure_speech
from voxbooth.listening.held import frames_of
from voxbooth.listening.pauses import without_pauses
from voxbooth.model.hearing import Sound
from voxbooth.visit.tasks.vowel import heard_part
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import BOTH, SENTENCE, VOWEL, Entry
from voxbooth_trainer.gate import Gate, bundled_gate
from voxbooth_trainer.judge.examples import Described, Studio, as_recorded, joined
from voxbooth_trainer.policy import PAUSE_DB
from voxbooth_trainer.workers import SERIAL, Workers

_LONGEST_SPEECH = 250_000
_LEAST_RATE_HZ = 14_000


class WholeTake(NamedTuple):
    recording: int
    """Its place among the entries. A recording of both tasks has two takes."""
    task: TaskName
    measures: Measures
    examples: Described
    """The first is the take as it was recorded."""
    shifts: Floats
    """A row for each of some nuisances: how it changes the take's description."""


def whole_takes(
    entries: Sequence[Entry],
    gate: Gate,
    studio: Studio,
    copies: int,
    *,
    for_judge: bool = False,
    workers: Workers = SERIAL,
) -> list[WholeTake]:
    """Return each recording's longest vowel and its speech, as far as its task has them."""

    def describe(
        index: int, task: TaskName, signal: Floats, heard: tuple[Floats, Floats], measures: Measures
    ) -> WholeTake:
        sound: Sound = "speech" if task == SENTENCE else "open_vowel"
        parts = [as_recorded(studio.encoder.describe(*heard), sound)]
        parts.append(studio.voice(signal, sound, copies))
        parts += [studio.odd_voices(signal, sound)] if for_judge else []
        shifts = studio.shifts(signal, sound) if copies else parts[0].descriptions[:0]
        return WholeTake(index, task, measures, joined(parts), shifts)

    def takes_of(index: int) -> list[WholeTake]:
        entry, found = entries[index], []
        signal, rate_hz = load_signal(entry.path)
        if rate_hz < _LEAST_RATE_HZ:
            return []
        # A new judge learns only from takes that are vowels beyond doubt.
        vowels, speech = gate.parts(signal, spoken=entry.task != VOWEL, doubtful=not for_judge)
        if vowels and entry.task != SENTENCE:
            take = max(vowels, key=lambda take: (take.is_open_vowel, len(take.voiced)))
            held = take.signal(take.voiced)
            measures = measure(frames_of(take.voiced), held)
            found.append(describe(index, "vowel", held, heard_part(take), measures))
        if speech:
            spoken = np.concatenate([talk.signal for talk in speech])[:_LONGEST_SPEECH]
            words = without_pauses(spoken, PAUSE_DB)
            table = frame_table(words)
            found.append(describe(index, "sentence", spoken, (words, table), measure_speech(table)))
        return found

    found = workers.map(takes_of, range(len(entries)), "describing whole takes")
    return [take for takes in found for take in takes]


def voices_of(entries: Sequence[Entry]) -> tuple[list[Floats], list[Floats]]:
    """Return the audio of the vowels and of the sentences, for an encoder to learn from."""
    vowels, sentences = [], []
    for entry in entries:
        signal, rate_hz = load_signal(entry.path)
        if rate_hz < _LEAST_RATE_HZ or len(signal) < 2 * WINDOW:
            continue
        if entry.task == BOTH:
            takes, talk = bundled_gate().parts(signal, spoken=True)
            vowels += [take.signal(take.voiced) for take in takes]
            sentences += [utterance.signal for utterance in talk]
        else:
            (sentences if entry.task == SENTENCE else vowels).append(signal)
    return vowels, sentences
