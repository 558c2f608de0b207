"""From recordings to the bytes of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxbooth.core.clock import Floats
from voxbooth.model.card import Card
from voxbooth_trainer.arrays import Mask
from voxbooth_trainer.corpora.manifest import Entry, Sound
from voxbooth_trainer.dataset.extraction import extract
from voxbooth_trainer.dataset.takes import WholeTake, whole_takes
from voxbooth_trainer.export.card import make_card
from voxbooth_trainer.export.model_file import export_model
from voxbooth_trainer.export.takes import takes_graph
from voxbooth_trainer.gate import Gate
from voxbooth_trainer.judge.examples import SYNTHETIC, Studio
from voxbooth_trainer.judge.network import Judge, bundled_judge
from voxbooth_trainer.judge.sources import sound_source
from voxbooth_trainer.judge.training import Source
from voxbooth_trainer.learning.learner import Problem
from voxbooth_trainer.learning.sampling import cap_evenly
from voxbooth_trainer.learning.tasks import Task, detection_task
from voxbooth_trainer.learning.training import MIN_SPEAKERS, Trained, train
from voxbooth_trainer.learning.visits import TrainedVisits, train_visits
from voxbooth_trainer.recipes.recipe import Recipe
from voxbooth_trainer.workers import SERIAL, Workers, reproducible_arithmetic

# A fit uses a capped number of rows, so a large corpus need not store all of its spectra.
SCRATCH_BYTES = 4 * 2**30
CHECKED_ROWS = 1000
CHECKED_TAKES = 50


@dataclass(frozen=True)
class Fitted:
    content: bytes
    card: Card
    problem: Problem
    trained: Trained
    visits: TrainedVisits | None = None


@dataclass(frozen=True)
class Material:
    """The features of a corpus, from which models of any part of it can be fitted."""

    problem: Problem
    takes: Sequence[WholeTake]
    """Empty unless the recipe scores whole takes."""


def require_trainable(entries: Sequence[Entry], task: Task) -> None:
    everyone = np.ones(len(entries), bool)
    task.require_speakers(entries, everyone, MIN_SPEAKERS, "Cross-validation by speaker")


def hears_takes(recipe: Recipe, task: Task) -> bool:
    return recipe.takes is not None and task.detection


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
    """Train and export with the bundled judge. The same arguments give the same bytes."""
    task = task or detection_task(entries)
    judge = bundled_judge() if hears_takes(recipe, task) else None
    studio = Studio(judge.encoder, ambience, seed) if judge else None
    material = gather(entries, recipe, task, gate, ambience, seed, studio, workers=workers)
    return fit_on(material, gate, judge, credits=credits, workers=workers)


def gather(
    entries: Sequence[Entry],
    recipe: Recipe,
    task: Task,
    gate: Gate,
    ambience: Sequence[Floats],
    seed: int,
    studio: Studio | None,
    *,
    for_judge: bool = False,
    workers: Workers = SERIAL,
) -> Material:
    """Compute every feature once. `for_judge` adds the examples that only a new judge needs."""
    recipe.require_exportable()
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
        takes = []
        if studio and recipe.takes:
            copies = recipe.takes.degraded_copies
            takes = whole_takes(entries, gate, studio, copies, for_judge=for_judge, workers=workers)
    return Material(Problem(table, task, recipe, seed), takes)


def judge_sources(
    material: Material, sounds: Sequence[Sound], gate: Gate, studio: Studio, workers: Workers
) -> list[tuple[Entry | Sound | None, Source]]:
    """Return a new judge's examples, each with the recording that it was made of, if any."""
    entries = material.problem.table.entries
    with reproducible_arithmetic():
        others = workers.map(lambda at: sound_source(at, gate, studio), sounds, "other sounds")
        synthetic = workers.map(studio.synthetic, SYNTHETIC, "synthetic sounds")
    voices = ((entries[take.recording], take.examples) for take in material.takes)
    return [
        *((entry, Source(examples, entry)) for entry, examples in voices),
        *zip(sounds, others, strict=True),
        *((None, Source(examples)) for examples in synthetic),
    ]


def fit_on(
    material: Material,
    gate: Gate,
    judge: Judge | None,
    recordings: Mask | None = None,
    *,
    credits: Sequence[str] = (),
    workers: Workers = SERIAL,
) -> Fitted:
    """Learn and choose everything from these recordings alone, or from all."""
    problem, table = material.problem, material.problem.table
    recordings = np.ones(len(table.entries), bool) if recordings is None else recordings
    with reproducible_arithmetic():
        trained = train(problem, recordings, workers)
        visits, graphs, credits = None, [gate.graph], [*credits, *gate.credits]
        if judge and material.takes:
            visits = train_visits(problem, trained, material.takes, judge, recordings)
            probe = np.array([at.examples.descriptions[0] for at in material.takes[:CHECKED_TAKES]])
            graphs.append(takes_graph(judge, visits.heads, probe))
            credits += judge.credits
        card = make_card(problem, trained, recordings, credits, visits)
        checked = cap_evenly(table.recording, CHECKED_ROWS, np.random.default_rng(problem.seed))
        content = export_model(trained, graphs, card, table.values(checked))
    return Fitted(content, card, problem, trained, visits)
