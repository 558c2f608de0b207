"""What a model makes of a whole take: the kind of sound, its condition, and the voice in it."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple, get_args

Sound = Literal["open_vowel", "other_vowel", "speech", "other"]
SOUNDS: tuple[Sound, ...] = get_args(Sound)

Fault = Literal["noisy", "echo", "clipped", "crackle", "suppressed", "compressed", "narrowband"]
"""What spoils a take. Each is also the `reason` of its retry."""
FAULTS: tuple[Fault, ...] = get_args(Fault)
ROUGHENING: tuple[Fault, ...] = ("noisy", "echo", "suppressed", "compressed")
"""These make a healthy voice sound hoarse well before the judge is sure of them."""
Condition = Literal["clean", "some_noise"] | Fault
CONDITIONS: tuple[Condition, ...] = ("clean", "some_noise", *FAULTS)
RATINGS = ("severity", "roughness", "breathiness", "strain")
HEAD_WIDTH = 1 + len(RATINGS)
TIMBRE_WIDTH = 12
WIDTH = len(SOUNDS) + len(CONDITIONS) + 2 * TIMBRE_WIDTH + 2 * HEAD_WIDTH
"""Of the model's output `take`, whose columns are in the order of Hearing's fields. In an
adapted model, the take's description follows them."""

_SURE = 1e-3


class Head(NamedTuple):
    """What the model reads in the voice, if the take is of the task that this head is for."""

    disorder: float
    ratings: tuple[float, ...]
    """In the order of RATINGS, not yet held between 0 and 100. NaN for those it cannot give."""
    description: tuple[float, ...] = ()
    """The encoder's, which only a model that was adapted to a site gives and needs."""


class Suspicion(NamedTuple):
    """The probability of any ROUGHENING fault in a take, and the likeliest of them."""

    chance: float = 0.0
    fault: Fault = "echo"


class Hearing(NamedTuple):
    sounds: dict[Sound, float]
    conditions: dict[Condition, float]
    vowel_timbre: tuple[float, ...]
    """Like the next, it only serves to tell two speakers apart."""
    sentence_timbre: tuple[float, ...]
    vowel: Head
    sentence: Head

    @classmethod
    def of(cls, row: Sequence[float]) -> "Hearing":
        values = iter(row)
        sounds = dict(zip(SOUNDS, values, strict=False))
        conditions = dict(zip(CONDITIONS, values, strict=False))
        first, second = (tuple(islice(values, TIMBRE_WIDTH)) for _ in range(2))
        description = tuple(row[WIDTH:])
        heads = (
            Head(next(values), tuple(islice(values, len(RATINGS))), description) for _ in range(2)
        )
        return cls(sounds, conditions, first, second, *heads)

    @property
    def held_vowel(self) -> float:
        return self.sounds["open_vowel"] + self.sounds["other_vowel"]

    @property
    def faults(self) -> dict[Fault, float]:
        return {fault: self.conditions[fault] for fault in FAULTS}

    @property
    def suspicion(self) -> Suspicion:
        roughening = {fault: self.conditions[fault] for fault in ROUGHENING}
        return Suspicion(sum(roughening.values()), max(roughening, key=roughening.__getitem__))


def evidence(window_score: float, *heads: Head) -> list[float]:
    """Return what a visit's score is made of: the SVM's score, and each head that counts."""
    held = min(max(window_score, _SURE), 1 - _SURE)
    values = [math.log(held / (1 - held))]
    for head in heads:
        values += [head.disorder, 0.0 if math.isnan(head.ratings[0]) else head.ratings[0]]
    return values
