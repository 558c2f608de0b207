from pathlib import Path

import pytest

from voxbooth_trainer.corpora.manifest import Sound
from voxbooth_trainer.corpora.vowels import held_vowel


@pytest.mark.parametrize(
    ("file", "kind", "vowel"),
    [
        ("take.wav", "Vowel I", "i"),
        ("104-a_h.flac", None, "a"),
        ("104-u_l.flac", None, "u"),
        ("104-phrase.flac", None, None),
        ("104-a_h.flac", "cough", None),
    ],
)
def test_a_vowel_is_known_by_its_kind_or_else_its_svd_name(file, kind, vowel):
    sound = Sound(path=Path(file), file=file, manifest=Path("sounds.csv"), row=2, kind=kind)
    assert held_vowel(sound) == vowel
