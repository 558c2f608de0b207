"""report.html: one file that needs nothing else."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import jinja2
import msgspec
import numpy as np

from voxbooth_trainer.evaluation.comparison import Comparison
from voxbooth_trainer.evaluation.intervals import DRAWS, Interval
from voxbooth_trainer.evaluation.protocols import OtherCorpus
from voxbooth_trainer.evaluation.study import Result, Study
from voxbooth_trainer.evaluation.summary import distinct_warnings
from voxbooth_trainer.export.card import corpus_name
from voxbooth_trainer.report.curves import curve_images
from voxbooth_trainer.report.images import report_style
from voxbooth_trainer.report.learned import learned_images

UNDEFINED = "\N{EN DASH}"


def report_html(
    study: Study, results: Sequence[Result], comparisons: Sequence[Comparison] = ()
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("voxbooth_trainer.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "span": _span}
    with report_style():
        sections = [
            _section([r for r in results if r.task is task], first=task is study.tasks[0])
            for task in study.tasks
        ]
    return environment.get_template("report.html.j2").render(
        study=study,
        corpora=_corpora(study),
        sections=sections,
        comparisons=comparisons,
        recipes={
            r.recipe.name: msgspec.json.format(msgspec.json.encode(r.recipe)) for r in results
        },
        gated=any(result.recipe.screening for result in results),
        draws=DRAWS,
        version=version("voxbooth"),
    )


def _section(results: list[Result], *, first: bool) -> dict[str, Any]:
    summaries = [result.summary for result in results]
    return {
        "task": results[0].task,
        "summaries": summaries,
        "warnings": distinct_warnings(summaries),
        "curves": curve_images(results),
        # Tasks share their bases, so those are drawn once.
        "learned": {r.recipe.name: list(learned_images(r, with_bases=first)) for r in results},
    }


def _corpora(study: Study) -> list[str]:
    protocol = study.protocol
    roles = [""] * len(study.entries)
    if isinstance(protocol, OtherCorpus):
        roles = np.where(protocol.test, ", for testing", ", for training").tolist()
    counts = Counter(zip((entry.manifest for entry in study.entries), roles, strict=True))
    return [f"{corpus_name(path)} ({n} recordings{role})" for (path, role), n in counts.items()]


def _figure(value: float, spec: str = ".3f") -> str:
    return UNDEFINED if np.isnan(value) else format(value, spec)


def _span(interval: Interval | None, spec: str = ".3f") -> str:
    return " to ".join(format(end, spec) for end in interval) if interval else UNDEFINED
