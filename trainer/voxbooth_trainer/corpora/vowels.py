"""Telling the held vowels in a list of sounds from the sounds that are none."""

import re

from voxbooth_trainer.corpora.manifest import Sound

_KIND = re.compile(r"vowel (\w+)")
# As SVD names its takes: 104-a_h is a high /a/.
_SVD_NAME = re.compile(r"\d+-([aiu])_[hnl]")


def held_vowel(sound: Sound) -> str | None:
    """Return "a" for a sound of the kind `vowel a`, or with no kind and an SVD name for it."""
    pattern, text = (_KIND, sound.kind) if sound.kind else (_SVD_NAME, sound.path.stem)
    found = pattern.fullmatch(text.casefold())
    return found and found[1]
