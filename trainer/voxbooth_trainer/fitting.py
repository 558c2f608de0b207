"""From recordings to the bytes of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxbooth.core.clock import Floats
from voxbooth.model.card import Card
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.dataset.extraction import extract
from voxbooth_trainer.export.card import make_card
from voxbooth_trainer.export.model_file import export_model
from voxbooth_trainer.gate import Gate
from voxbooth_trainer.learning.learner import Problem
from voxbooth_trainer.learning.sampling import cap_evenly
from voxbooth_trainer.learning.tasks import Task, detection_task
from voxbooth_trainer.learning.training import MIN_SPEAKERS, Trained, train
from voxbooth_trainer.recipes.recipe import Recipe
from voxbooth_trainer.workers import SERIAL, Workers, reproducible_arithmetic

# A fit uses a capped number of rows, so a large corpus need not store all of its spectra.
SCRATCH_BYTES = 4 * 2**30
CHECKED_ROWS = 1000


@dataclass(frozen=True)
class Fitted:
    content: bytes
    card: Card
    problem: Problem
    trained: Trained


def require_trainable(entries: Sequence[Entry], task: Task) -> None:
    everyone = np.ones(len(entries), bool)
    task.require_speakers(entries, everyone, MIN_SPEAKERS, "Cross-validation by speaker")


def fit_model(
    entries: Sequence[Entry],
    recipe: Recipe,
    gate: Gate,
    ambience: Sequence[Floats] = (),
    seed: int = 0,
    *,
    task: Task | None = None,
    credits: Sequence[str] = (),
    workers: Workers = SERIAL,
) -> Fitted:
    """Train and export. The same arguments give the same bytes, whatever the workers."""
    recipe.require_exportable()
    task = task or detection_task(entries)
    require_trainable(entries, task)
    with reproducible_arithmetic():
        table = extract(
            entries,
            recipe,
            gate=gate if recipe.screening else None,
            ambience=ambience,
            seed=seed,
            budget_bytes=SCRATCH_BYTES,
            workers=workers,
        )
        task.require_speakers(
            entries, table.scored, MIN_SPEAKERS, "Cross-validation", table.unscored_note
        )
        problem = Problem(table, task, recipe, seed)
        trained = train(problem, table.scored, workers)
        card = make_card(problem, trained, [*credits, *gate.credits])
        checked = cap_evenly(table.recording, CHECKED_ROWS, np.random.default_rng(seed))
        content = export_model(trained, gate.graph, card, table.values(checked))
    return Fitted(content, card, problem, trained)
