"""The judge's examples of sounds that are not a corpus's own takes."""

import numpy as np

from voxbooth.core.clock import RATE_HZ
from voxbooth.visit.tasks.vowel import heard_part
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import Sound
from voxbooth_trainer.corpora.vowels import sound_of
from voxbooth_trainer.gate import Gate
from voxbooth_trainer.gate.examples import longest_unbroken
from voxbooth_trainer.judge.examples import UNKNOWN, Studio, as_recorded, joined
from voxbooth_trainer.judge.training import Source

_LONGEST = 60 * RATE_HZ
_VOICE_COPIES = 6


def sound_source(recording: Sound, gate: Gate, studio: Studio) -> Source:
    signal, sound = load_signal(recording.path)[0][:_LONGEST], sound_of(recording)
    if sound != "other":
        voice = signal if sound == "speech" else longest_unbroken(signal)
        voice = voice if len(voice) else signal
        parts = [studio.voice(voice, sound, _VOICE_COPIES), studio.odd_voices(voice, sound)]
        return Source(joined(parts))
    # The stretches that a booth would really put before the judge teach it most.
    takes, _ = gate.parts(signal, spoken=False)
    parts = [as_recorded(studio.encoder.describe(*heard_part(at)), sound) for at in takes]
    parts = [part._replace(conditions=np.array([UNKNOWN])) for part in parts]
    return Source(joined([*parts, studio.odd_voices(signal, sound)]))
