"""A model that was fitted on few people, against the bundled one on the same people."""

from collections.abc import Iterator, Mapping

import numpy as np

from voxbooth.core.records import REFER, Recording
from voxbooth.model.comparison import Compared, Comparison
from voxbooth.model.loading import Model
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.evaluation.old_and_new import People, compare
from voxbooth_trainer.evaluation.visits import listed_visits, screen_visit
from voxbooth_trainer.fitting import Fitted
from voxbooth_trainer.learning.tasks import detection_task
from voxbooth_trainer.learning.training import MIN_SPEAKERS
from voxbooth_trainer.workers import Workers


def is_small(fitted: Fitted, bundled: Model) -> bool:
    """Say whether a model is for screening, and heard under half the bundled one's people."""
    own, others = (sum(at.speakers for at in card.corpora) for card in (fitted.card, bundled.card))
    return fitted.card.purpose == "screening" and 2 * own < others


def against_bundled(
    fitted: Fitted, bundled: Model, seed: int, workers: Workers
) -> Comparison | None:
    """Compare a fitted model with the bundled one, on the same visits.

    Return None if the bundled model answers too few of the visits.
    """
    listed = [at for at in listed_visits(fitted.problem.table.entries) if at.vowel.label]
    screened = workers.map(lambda at: screen_visit(bundled, at), listed, "the bundled model")
    results: list[dict[Entry | None, Recording | None]] = [
        {at.vowel: its.vowel for at, its in zip(listed, screened, strict=True)},
        {at.sentence: its.both for at, its in zip(listed, screened, strict=True)},
    ]
    kinds = (
        _compared(heard, new, old, fitted.card.threshold, seed)
        for (heard, new), old in zip(_out_of_fold(fitted), results, strict=False)
    )
    compared = tuple(kind for kind in kinds if kind)
    return Comparison(old_model=bundled.sha256, kinds=compared) if compared else None


def _out_of_fold(fitted: Fitted) -> Iterator[tuple[str, dict[Entry, float]]]:
    if fitted.visits is None:
        scores = fitted.trained.out_of_fold.tolist()
        yield "the vowel", dict(zip(fitted.problem.table.entries, scores, strict=True))
        return
    kinds = {"the vowel": fitted.visits.vowel, "the vowel and a sentence": fitted.visits.both}
    for heard, scored in kinds.items():
        if scored:
            yield heard, dict(zip(scored.cases.entries, scored.scores.tolist(), strict=True))


def _compared(
    heard: str,
    new: Mapping[Entry, float],
    old: Mapping[Entry | None, Recording | None],
    threshold: float,
    seed: int,
) -> Compared | None:
    both = {
        entry: result
        for entry, score in new.items()
        if (result := old.get(entry)) and result.score is not None and not np.isnan(score)
    }
    entries = list(both)
    labels = detection_task(entries).labels
    speakers = np.unique([entry.speaker for entry in entries], return_inverse=True)[1]
    if min(len(np.unique(speakers[labels == label])) for label in (0, 1)) < MIN_SPEAKERS:
        return None
    before = np.array([at.score for at in both.values()], np.float64)
    referred = np.array([at.verdict == REFER for at in both.values()])
    after = np.array([new[entry] for entry in entries])
    people = People(speakers, labels, 1 / np.bincount(speakers)[speakers])
    return compare(heard, people, (before, referred), (after, after >= threshold), seed)
