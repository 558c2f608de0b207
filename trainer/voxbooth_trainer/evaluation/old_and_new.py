"""Two models' results for the same visits, as a card keeps them."""

from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import Indices
from voxbooth.model.comparison import Compared, Figures
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.evaluation.intervals import percentile_interval, speaker_draws
from voxbooth_trainer.metrics import Ranking


class People(NamedTuple):
    """The speaker, the label and the weight of each visit that is compared."""

    speakers: Indices
    labels: Indices
    weights: Reals


def compare(
    heard: str, people: People, old: tuple[Reals, Mask], new: tuple[Reals, Mask], seed: int
) -> Compared:
    """Return two models' figures on the same visits, and the interval of the gain in AUC.

    `old` and `new` hold each visit's score, and whether it was referred.
    """
    speakers, labels, weights = people
    before, after = (Ranking(scores, labels) for scores, _ in (old, new))
    gains = [
        after.curve(drawn * weights).auc - before.curve(drawn * weights).auc
        for drawn in speaker_draws(speakers, labels, np.ones(len(labels), bool), seed)
    ]
    low, high = percentile_interval(np.array(gains)) or (gains[0], gains[0])

    def figures(ranking: Ranking, referred: Mask) -> Figures:
        shares = (np.average(referred, weights=weights * (labels == label)) for label in (0, 1))
        return Figures(*(round(float(at), 4) for at in (ranking.curve(weights).auc, *shares)))

    return Compared(
        heard=heard,
        healthy=len(np.unique(speakers[labels == 0])),
        patients=len(np.unique(speakers[labels == 1])),
        old=figures(before, old[1]),
        new=figures(after, new[1]),
        gain_interval=(round(low, 4), round(high, 4)),
    )
