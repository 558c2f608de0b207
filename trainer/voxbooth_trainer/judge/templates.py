"""Templates of the booth's own sentences, by which it follows a reader.

A speech synthesiser gives each sentence a first template. Where the corpus holds readings of the
sentence, that one finds them, and their mean replaces it.
"""

import io
import shutil
import subprocess
from collections.abc import Sequence

import numpy as np
import soundfile
import soxr

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.core.errors import VoxboothError
from voxbooth.core.languages import SENTENCES
from voxbooth.listening.alignment import Alignment, averaged
from voxbooth.listening.transcript import Encode, frames_of_reading
from voxbooth.model.policy import Following
from voxbooth.model.templates import Template, template_key
from voxbooth_trainer import policy
from voxbooth_trainer.augmentation.acoustics import add_noise, coloured_noise
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.manifest import SENTENCE, Entry
from voxbooth_trainer.judge.network import Encoder

_SYNTHESISER = "espeak-ng"
_ACCENTS = {"en": "en-us"}
_VOICES = ("", "+f3", "+m3", "+f2", "+m7", "+f4")
_WORDS_PER_MINUTE = 160
_READERS = (8, 80)
"""The fewest whose mean is better than a synthesiser, and the most that are listened to."""
_LONGEST_READING = 15 * RATE_HZ
_FOUND_MATCH = 0.28


def require_synthesiser() -> None:
    if not shutil.which(_SYNTHESISER):
        raise VoxboothError(
            f"--encoder needs the program {_SYNTHESISER}, to learn how the booth's sentences sound "
            f"to that encoder. Install it, as with: sudo apt install {_SYNTHESISER}"
        )


def fit_following(encoder: Encoder, entries: Sequence[Entry]) -> Following:
    encode, limits = encoder.framer(), policy.following(encoder.sha256, {})
    templates = {}
    for language, sentence in SENTENCES.items():
        spoken = [at for at in entries if at.task == SENTENCE and at.language == language]
        chosen = spoken[:: -(-len(spoken) // _READERS[1]) or 1]
        readings = [load_signal(entry.path)[0][:_LONGEST_READING] for entry in chosen]
        voices = [synthesised(sentence, _ACCENTS.get(language, language) + at) for at in _VOICES]
        templates[template_key(sentence)] = _template(voices, readings, encode, limits)
    return policy.following(encoder.sha256, templates)


def synthesised(text: str, voice: str, words_per_minute: int = _WORDS_PER_MINUTE) -> Floats:
    """Return a text as the synthesiser says it in a quiet room."""
    command = [_SYNTHESISER, "-v", voice, "-s", str(words_per_minute), "--stdout", text]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    signal = soxr.resample(*soundfile.read(io.BytesIO(wav), dtype="float32"), RATE_HZ)
    return add_noise(signal, coloured_noise(len(signal), np.random.default_rng(0), 0), 50)


def _template(
    voices: Sequence[Floats], readings: Sequence[Floats], encode: Encode, limits: Following
) -> Template:
    synthetic, real = (
        [frames_of_reading(signal, encode, limits) for signal in signals]
        for signals in (voices, readings)
    )
    frames = averaged(synthetic[0], synthetic, limits)
    # A corpus may hold other sentences, or only a part of this one.
    found = [at for at in real if Alignment(frames, at, limits).mean_gain >= _FOUND_MATCH]
    if len(found) < _READERS[0]:
        return Template.of(frames, policy.LEAST_SYNTHETIC_MATCH)
    for _ in range(2):
        frames = averaged(frames, found, limits)
    return Template.of(frames, policy.LEAST_SPOKEN_MATCH)
