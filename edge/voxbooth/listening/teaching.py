"""Making the template of a site's own sentence from a few readings of it."""

from collections.abc import Sequence

import numpy as np

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.core.errors import VoxboothError
from voxbooth.features.frames import frame_table
from voxbooth.listening.alignment import Alignment, averaged
from voxbooth.listening.pauses import without_pauses
from voxbooth.listening.transcript import SLICE_S, frames_of_reading
from voxbooth.model.loading import Model
from voxbooth.model.templates import Template, template_key

SHORTEST_S = 1.0
"""Any talk would match fewer words than this."""
# Hurried and drawling readers of the bundled sentences lie well within this.
_LETTERS_PER_S = (6, 26)


def taught_template(model: Model, sentence: str, readings: Sequence[Floats]) -> Template:
    """Take 25 kHz recordings of nothing but the sentence. Those that cannot be that are refused."""
    limits = model.card.following
    assert limits
    frames = [_frames(model, sentence, at, number) for number, at in enumerate(readings, 1)]
    first = sorted(frames, key=len)[(len(frames) - 1) // 2]
    for number, other in enumerate(frames, 1):
        if Alignment(first, other, limits).mean_gain < limits.least_taught_match:
            raise VoxboothError(
                f"Reading {number} does not have the same words as the others. "
                "Read the sentence exactly as it is written, each time."
            )
    return Template.of(averaged(first, frames, limits), limits.least_taught_match)


def _frames(model: Model, sentence: str, signal: Floats, number: int) -> Floats:
    limits = model.card.following
    assert limits
    too_little = VoxboothError(
        f"Reading {number} has less than {SHORTEST_S:g} s of speech. Read all of the sentence, "
        "close to the microphone. If it is that short, choose a longer one."
    )
    if len(signal) < SHORTEST_S * RATE_HZ or not np.ptp(signal):
        raise too_little
    words = without_pauses(signal, limits.pause_db)
    if model.hear(words, frame_table(words)).sounds["speech"] < model.card.limits.least_speech:
        raise too_little
    frames = frames_of_reading(signal, model.encode, limits)
    spoken_s, letters = len(frames) * SLICE_S, len(template_key(sentence))
    if spoken_s < SHORTEST_S:
        raise too_little
    # A letter of another script can be a whole syllable.
    if template_key(sentence).encode("ascii", "ignore") and not (
        letters / _LETTERS_PER_S[1] <= spoken_s <= letters / _LETTERS_PER_S[0]
    ):
        raise VoxboothError(
            f"Reading {number} has {spoken_s:.1f} s of sound, which does not fit a sentence of "
            f"{letters} letters. Read it once, at an easy pace, in a quiet room, and say no more."
        )
    return frames
