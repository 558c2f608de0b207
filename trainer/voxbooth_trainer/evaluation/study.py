"""Running recipes on the same splits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from voxbooth.core.clock import Floats
from voxbooth_trainer.arrays import Mask
from voxbooth_trainer.augmentation.acoustics import load_ambience
from voxbooth_trainer.corpora.manifest import Entry, Sound
from voxbooth_trainer.dataset.extraction import extract
from voxbooth_trainer.dataset.speakers import SpeakerCheck
from voxbooth_trainer.dataset.table import FeatureTable
from voxbooth_trainer.evaluation import insight
from voxbooth_trainer.evaluation.outcomes import Outcome, score_split
from voxbooth_trainer.evaluation.protocols import OtherCorpus, Protocol, Split
from voxbooth_trainer.evaluation.summary import Summary, summarise
from voxbooth_trainer.gate import Gate, bundled_gate, train_gate
from voxbooth_trainer.learning.learner import Problem
from voxbooth_trainer.learning.tasks import Task
from voxbooth_trainer.learning.training import train
from voxbooth_trainer.recipes.recipe import Recipe
from voxbooth_trainer.workers import SERIAL, Workers, reproducible_arithmetic


@dataclass(frozen=True)
class Result:
    recipe: Recipe
    task: Task
    outcomes: list[Outcome]
    summary: Summary
    spectra: insight.Spectra | None
    """Of the first split, like `sweep`."""
    sweep: insight.Sweep | None


@dataclass(frozen=True)
class Study:
    entries: Sequence[Entry]
    tasks: Sequence[Task]
    protocol: Protocol
    sounds: Sequence[Sound] = ()
    seed: int = 0
    speaker_check: SpeakerCheck | None = None
    _gates: dict[bytes, Gate] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for task in self.tasks:
            self.protocol.require(self.entries, task, np.ones(len(self.entries), bool))

    @property
    def warnings(self) -> list[str]:
        """What puts every figure in doubt."""
        return list(self.speaker_check.warnings()) if self.speaker_check else []

    def run(self, recipe: Recipe, workers: Workers = SERIAL) -> list[Result]:
        """Return a result for each task."""
        with reproducible_arithmetic():
            ambience = load_ambience(self.sounds) if recipe.rows.degraded_copies else ()
            gate = bundled_gate() if recipe.screening and not self.sounds else None
            training = ~self.protocol.test if isinstance(self.protocol, OtherCorpus) else None
            table = self._table(recipe, gate, ambience, training, workers)
            for task in self.tasks:
                self.protocol.require(self.entries, task, table.scored, table.unscored_note)
            splits = self.protocol.splits(self.entries, self.tasks, table.duration_s, self.seed)
            return [
                self._run_task(Problem(table, task, recipe, self.seed), own, ambience, workers)
                for task, own in zip(self.tasks, splits, strict=True)
            ]

    def _run_task(
        self, problem: Problem, splits: list[Split], ambience: Sequence[Floats], workers: Workers
    ) -> Result:
        recipe, task = problem.recipe, problem.task
        outer, inner = (workers, SERIAL) if len(splits) > 1 else (SERIAL, workers)

        def run_split(split: Split) -> tuple[Outcome, insight.Spectra | None, insight.Sweep | None]:
            own = problem
            if recipe.screening and self.sounds:
                gate = self._gate_trained_on(split.training)
                table = self._table(recipe, gate, ambience, split.training, inner)
                self.protocol.require(self.entries, task, table.scored, table.unscored_note)
                own = replace(problem, table=table)
            trained = train(own, split.training, inner)
            outcome = score_split(own, split, trained)
            if split is not splits[0]:
                return outcome, None, None
            sweep = insight.sweep(own, split.training) if task is self.tasks[0] else None
            return outcome, insight.spectra(own, split.training, trained), sweep

        description = f"{recipe.name}: {'folds' if task.detection else task.name}"
        done = outer.map(run_split, splits, description)
        outcomes = [outcome for outcome, _, _ in done]
        return Result(recipe, task, outcomes, summarise(problem, outcomes), *done[0][1:])

    def _table(
        self,
        recipe: Recipe,
        gate: Gate | None,
        ambience: Sequence[Floats],
        training: Mask | None,
        workers: Workers,
    ) -> FeatureTable:
        return extract(
            self.entries,
            recipe,
            gate=gate,
            ambience=ambience,
            seed=self.seed,
            training=training,
            workers=workers,
        )

    def _gate_trained_on(self, training: Mask) -> Gate:
        key = training.tobytes()
        if key not in self._gates:
            vowels = [self.entries[index] for index in np.flatnonzero(training).tolist()]
            heard = {entry.speaker for entry in vowels}
            tested = {entry.speaker for entry in self.entries} - heard
            sounds = [sound for sound in self.sounds if sound.speaker not in tested]
            self._gates[key] = train_gate(vowels, sounds, self.seed)
        return self._gates[key]
