"""Running recipes and finished models on the same splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import structs

from voxbooth.core.clock import Floats
from voxbooth.model.loading import Model
from voxbooth_trainer import fitting
from voxbooth_trainer.arrays import Mask
from voxbooth_trainer.augmentation.acoustics import load_ambience
from voxbooth_trainer.corpora.manifest import Entry, Sound
from voxbooth_trainer.dataset.extraction import extract
from voxbooth_trainer.dataset.speakers import SpeakerCheck
from voxbooth_trainer.dataset.table import FeatureTable
from voxbooth_trainer.evaluation import cautions, insight
from voxbooth_trainer.evaluation.finished import Finished
from voxbooth_trainer.evaluation.outcomes import Outcome, visit_outcomes, window_outcome
from voxbooth_trainer.evaluation.protocols import OtherCorpus, Protocol, Split
from voxbooth_trainer.evaluation.recordings import Recordings, hold_vowels
from voxbooth_trainer.evaluation.summary import Summary, summarise
from voxbooth_trainer.evaluation.visits import ListedVisit, Screened, listed_visits, screen_visit
from voxbooth_trainer.gate import Gate, bundled_gate, train_gate
from voxbooth_trainer.judge.examples import Studio
from voxbooth_trainer.judge.network import bundled_judge
from voxbooth_trainer.learning.learner import Problem
from voxbooth_trainer.learning.tasks import Task
from voxbooth_trainer.learning.training import Trained, train
from voxbooth_trainer.recipes.recipe import Recipe
from voxbooth_trainer.workers import SERIAL, Workers, reproducible_arithmetic

WITH_SENTENCE = " with sentence"


class Series(NamedTuple):
    """One row of the tables: a recipe or a model, on one kind of visit."""

    outcomes: list[Outcome]
    summary: Summary


@dataclass(frozen=True)
class Result:
    source: Recipe | Finished
    task: Task
    series: list[Series]
    """The vowel alone and then, if sentences were heard, vowel and sentence."""
    learned: insight.Learned | None = None

    @property
    def outcomes(self) -> list[Outcome]:
        return self.series[0].outcomes

    @property
    def summary(self) -> Summary:
        vowel, *both = (series.summary for series in self.series)
        return structs.replace(vowel, with_sentence=both[0] if both else None)


class _Tested(NamedTuple):
    problem: Problem
    trained: Trained
    outcomes: Sequence[Outcome]
    """For each kind of visit."""


def through_booth(recipe: Recipe, task: Task) -> bool:
    """Say whether a recipe is tested through the booth's own pipeline.

    A recipe that names a user's own code makes no model file for a booth to run.
    """
    return fitting.hears_takes(recipe, task) and not recipe.import_paths


@dataclass(frozen=True)
class Study:
    entries: Sequence[Entry]
    tasks: Sequence[Task]
    protocol: Protocol
    sounds: Sequence[Sound] = ()
    seed: int = 0
    speaker_check: SpeakerCheck | None = None
    models: Sequence[Finished] = ()
    _gates: dict[bytes, Gate] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for task in self.tasks:
            self.protocol.require(self.entries, task, hold_vowels(self.entries))
            for finished in self.models:
                finished.require_task(task)

    @property
    def warnings(self) -> list[str]:
        """What puts every figure of a recipe or a model in doubt."""
        return [
            *(line for at in self.models for line in at.familiar_corpora(self._testable)),
            *(self.speaker_check.warnings() if self.speaker_check else ()),
        ]

    def run(self, recipe: Recipe, workers: Workers = SERIAL) -> list[Result]:
        """Train in each split, and return a result for each task."""
        with reproducible_arithmetic():
            noisy = recipe.screening or recipe.rows.degraded_copies
            ambience = load_ambience(self.sounds) if noisy else ()
            if all(through_booth(recipe, task) for task in self.tasks):
                return [self._by_visits(recipe, task, ambience, workers) for task in self.tasks]
            gate = bundled_gate() if recipe.screening and not self.sounds else None
            training = ~self.protocol.test if isinstance(self.protocol, OtherCorpus) else None
            table = self._table(recipe, gate, ambience, training, workers)
            for task in self.tasks:
                self.protocol.require(self.entries, task, table.scored, table.unscored_note)
            return [
                self._by_windows(Problem(table, task, recipe, self.seed), ambience, workers)
                for task in self.tasks
            ]

    def run_models(self, workers: Workers = SERIAL) -> list[Result]:
        """Return a result for each finished model and task, on the splits that recipes get."""
        if not self.models:
            return []
        results = []
        with reproducible_arithmetic():
            recordings = Recordings.read(self.entries, workers)
            for finished in self.models:
                model, everyone = finished.model, np.ones(len(self.entries), bool)
                screened = self._screen(model, everyone, workers, finished.name)
                for task in self.tasks:
                    splits = self._splits(task, recordings)
                    outcomes = [visit_outcomes(split, model.card, screened) for split in splits]
                    series = self._series(finished, task, recordings, outcomes)
                    results.append(Result(finished, task, series))
        return results

    def _by_visits(
        self, recipe: Recipe, task: Task, ambience: Sequence[Floats], workers: Workers
    ) -> Result:
        judge = bundled_judge()
        studio = Studio(judge.encoder, ambience, self.seed)
        # The bundled gate only cuts out the training takes. A split's own gate hears its tests.
        material = fitting.gather(
            self.entries, recipe, task, bundled_gate(), ambience, self.seed, studio, workers=workers
        )
        table = material.problem.table
        self.protocol.require(self.entries, task, table.scored, table.unscored_note)

        def test(split: Split, inner: Workers) -> _Tested:
            gate = self._gate_trained_on(split.training, ambience)
            fitted = fitting.fit_on(material, gate, judge, split.training, workers=inner)
            screened = self._screen(
                Model(fitted.content, recipe.name), split.test, inner, recipe.name
            )
            outcomes = visit_outcomes(split, fitted.card, screened)
            return _Tested(material.problem, fitted.trained, outcomes)

        return self._each_split(material.problem, test, workers)

    def _by_windows(self, problem: Problem, ambience: Sequence[Floats], workers: Workers) -> Result:
        def test(split: Split, inner: Workers) -> _Tested:
            own = problem
            if problem.recipe.screening and self.sounds:
                gate = self._gate_trained_on(split.training, ambience)
                table = self._table(problem.recipe, gate, ambience, split.training, inner)
                self.protocol.require(self.entries, own.task, table.scored, table.unscored_note)
                own = replace(problem, table=table)
            trained = train(own, split.training, inner)
            return _Tested(own, trained, [window_outcome(own, split, trained)])

        return self._each_split(problem, test, workers)

    def _each_split(
        self, problem: Problem, test: Callable[[Split, Workers], _Tested], workers: Workers
    ) -> Result:
        recipe, task, recordings = problem.recipe, problem.task, Recordings.of(problem.table)
        splits = self._splits(task, recordings)
        outer, inner = (workers, SERIAL) if len(splits) > 1 else (SERIAL, workers)

        def run_split(split: Split) -> tuple[Sequence[Outcome], insight.Learned]:
            own, trained, outcomes = test(split, inner)
            learned = insight.Learned(recipe, task, [insight.Sweep.of(trained.search)])
            if split is splits[0]:
                sweep = insight.sweep(own, split.training) if task is self.tasks[0] else None
                spectra = insight.spectra(own, split.training, trained)
                learned = replace(learned, spectra=spectra, sweep=sweep)
            return outcomes, learned

        description = f"{recipe.name}: {'folds' if task.detection else task.name}"
        done = outer.map(run_split, splits, description)
        series = self._series(recipe, task, recordings, [outcomes for outcomes, _ in done])
        searches = [search for _, learned in done for search in learned.searches]
        return Result(recipe, task, series, replace(done[0][1], searches=searches))

    def _series(
        self,
        source: Recipe | Finished,
        task: Task,
        recordings: Recordings,
        by_split: Sequence[Sequence[Outcome]],
    ) -> list[Series]:
        vowels, *both = map(list, zip(*by_split, strict=True))
        kinds = {source.name: vowels}
        if both and any(outcome.tested.any() for outcome in both[0]):
            kinds[source.name + WITH_SENTENCE] = both[0]
        series = []
        for name, outcomes in kinds.items():
            summary = summarise(name, recordings, task, outcomes, self.seed)
            warnings = list(cautions.about(summary, source, task, recordings, outcomes))
            left_out = summary.left_out | self._unused(visits=bool(both), heard=len(kinds) > 1)
            series.append(
                Series(outcomes, structs.replace(summary, warnings=warnings, left_out=left_out))
            )
        return series

    def _unused(self, *, visits: bool, heard: bool) -> dict[str, int]:
        """Count the recordings that could have been tested, and were not."""
        vowels = int(hold_vowels(self._testable).sum())
        paired = {at.sentence for at in self._visits.values() if at.sentence is not at.vowel}
        counts = {
            "vowels_at_a_high_or_low_pitch": vowels - len(self._visits) if visits else 0,
            "sentences_with_no_vowel" if heard else "sentences": (
                len(self._testable) - vowels - heard * len(paired - {None})
            ),
        }
        return {why: count for why, count in counts.items() if count}

    @cached_property
    def _testable(self) -> Sequence[Entry]:
        if not isinstance(self.protocol, OtherCorpus):
            return self.entries
        return [self.entries[index] for index in np.flatnonzero(self.protocol.test).tolist()]

    @cached_property
    def _visits(self) -> dict[int, ListedVisit]:
        """The visits that can be tested, by the place of each one's vowel among the entries."""
        places = {id(entry): index for index, entry in enumerate(self.entries)}
        return {places[id(visit.vowel)]: visit for visit in listed_visits(self._testable)}

    def _screen(
        self, model: Model, among: Mask, workers: Workers, name: str
    ) -> dict[int, Screened]:
        def screen(index: int) -> Screened:
            visit = self._visits[index]
            return screen_visit(
                model, visit if model.card.has_encoder else ListedVisit(visit.vowel, None)
            )

        places = [index for index in self._visits if among[index]]
        return dict(zip(places, workers.map(screen, places, f"{name}: visits"), strict=True))

    def _splits(self, task: Task, recordings: Recordings) -> list[Split]:
        held_s = recordings.duration_s * hold_vowels(self.entries)
        splits = self.protocol.splits(self.entries, self.tasks, held_s, self.seed)
        return next(own for other, own in zip(self.tasks, splits, strict=True) if other is task)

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

    def _gate_trained_on(self, training: Mask, ambience: Sequence[Floats]) -> Gate:
        if not self.sounds:
            return bundled_gate()
        key = training.tobytes()
        if key not in self._gates:
            voices = [self.entries[index] for index in np.flatnonzero(training).tolist()]
            heard = {entry.speaker for entry in voices}
            tested = {entry.speaker for entry in self.entries} - heard
            sounds = [sound for sound in self.sounds if sound.speaker not in tested]
            self._gates[key] = train_gate(voices, sounds, self.seed, ambience)
        return self._gates[key]
