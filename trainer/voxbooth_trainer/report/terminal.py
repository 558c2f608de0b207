"""What the commands print."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from voxbooth_trainer.dataset.table import UNSCORED_REASONS
from voxbooth_trainer.evaluation.comparison import Comparison
from voxbooth_trainer.evaluation.study import Result, Study
from voxbooth_trainer.evaluation.summary import FEW_SPEAKERS, Summary, distinct_warnings
from voxbooth_trainer.fitting import Fitted
from voxbooth_trainer.learning.tasks import NEITHER
from voxbooth_trainer.metrics import auc

WEAK_AUC = 0.7


def describe_fit(fitted: Fitted) -> Iterator[str]:
    for corpus in fitted.card.corpora:
        counts = ", ".join(f"{count} {label}" for label, count in corpus.recordings.items())
        yield f"Learned from {corpus.name}: {corpus.speakers} speakers; recordings: {counts}"
    yield from _left_out(fitted)
    for name, value in fitted.card.results.items():
        yield f"  {value:.3f}  {name}"
    yield f"  {fitted.card.threshold:.3f}  threshold"
    table, labels = fitted.problem.table, fitted.problem.task.labels
    fewest = min(len(set(table.speaker[table.scored & (labels == label)])) for label in (0, 1))
    if fewest < FEW_SPEAKERS:
        yield f"Warning: one class has only {fewest} speakers, so these figures say little."
    vowel = fitted.visits.vowel if fitted.visits else None
    scored = (vowel.scores, vowel.cases.labels) if vowel else (fitted.trained.out_of_fold, labels)
    if auc(*scored) < WEAK_AUC:
        yield "Warning: this model hardly tells the classes apart. Do not rely on its verdicts."


def _left_out(fitted: Fitted) -> Iterator[str]:
    table, task = fitted.problem.table, fitted.problem.task
    if task.detection and (blank := np.sum(task.labels == NEITHER)):
        use = "; those with a rating count for severity" if fitted.trained.regressor else ""
        yield f"Left out for a blank label: {blank} recordings{use}"
    if task.speakers_on_both_sides:
        yield f"Left out for a diagnosis on both sides: {task.speakers_on_both_sides} speakers"
    for reason, count in Counter(filter(None, table.unscored)).most_common():
        example = table.entries[table.unscored.index(reason)]
        yield f"Left out: {count} {UNSCORED_REASONS[reason]}, such as the one in {example.place}"


def print_results(
    study: Study, results: Sequence[Result], comparisons: Sequence[Comparison] = ()
) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for warning in study.warnings:
        console.print(f"Warning: {warning}", soft_wrap=True)
    console.print(f"By recording, from {study.protocol}", soft_wrap=True)
    for task in study.tasks:
        summaries = [result.summary for result in results if result.task is task]
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for heading in ("Recipe", "AUC (95%)", "Matched", "EER", "Sens.", "Spec.", "Unscored"):
            table.add_column(heading, overflow="fold")
        for summary in summaries:
            table.add_row(*_cells(summary))
        console.print(f"\n{task.classes[1]} against {task.classes[0]}", soft_wrap=True)
        console.print(table)
        if pairs := [pair for pair in comparisons if pair.task == task.name]:
            console.print(_pairs_table(pairs))
        left_out = summaries[0].left_out.items()
        lines = [f"Left out: {count} {why.replace('_', ' ')}" for why, count in left_out if count]
        lines += [
            f"Severity from {summary.recipe}: Pearson r {summary.severity.pearson_r:.3f}"
            for summary in summaries
            if summary.severity
        ]
        lines += [f"Warning: {warning}" for warning in distinct_warnings(summaries)]
        for line in lines:
            console.print(line, soft_wrap=True)


def _pairs_table(pairs: Sequence[Comparison]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("In pairs", "AUC difference (95%)", "Higher AUC"):
        table.add_column(heading, overflow="fold")
    for pair in pairs:
        gap = pair.differences["auc"]
        interval = " ({:+z.3f} to {:+z.3f})".format(*gap.interval) if gap.interval else ""
        figure = f"{gap.difference:+z.3f}{interval}" if not np.isnan(gap.difference) else "-"
        table.add_row(" minus ".join(pair.recipes), figure, pair.higher_auc or "unclear")
    return table


def _cells(summary: Summary) -> list[str]:
    recording = summary.recording
    interval = recording.intervals["auc"].speakers
    unscored = sum(sum(count.unscored.values()) for count in summary.counts.values())
    return [
        summary.recipe,
        f"{recording.auc:.3f}" + (" ({:.2f}-{:.2f})".format(*interval) if interval else ""),
        f"{summary.matched.auc:.3f}" if summary.matched else "-",
        *(f"{rate:.1%}" for rate in (recording.eer, recording.sensitivity, recording.specificity)),
        str(unscored),
    ]
