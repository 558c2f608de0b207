"""What the terminal and the page both say."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from voxbooth_trainer.evaluation.finished import Finished
from voxbooth_trainer.evaluation.study import Result, Study, through_booth
from voxbooth_trainer.recipes.recipe import Recipe


def count(value: float) -> str:
    """Format a count, with a decimal if it is not whole, as an average repeat's need not be."""
    return f"{round(value, 1):.10g}"


def tally(counts: Mapping[str, float]) -> str:
    return ", ".join(f"{count(number)} {name}" for name, number in counts.items())


def left_out(results: Sequence[Result]) -> Iterator[str]:
    names = defaultdict(list)
    for result in results:
        for why, number in result.summary.left_out.items():
            if number:
                names[f"{number} {why.replace('_', ' ')}"].append(result.source.name)
    for what, own in names.items():
        by = "" if len(own) == len(results) else f" by {', '.join(own)}"
        yield f"Left out of the AUC and the error rates{by}: {what}."


def borrowed_parts(study: Study, results: Sequence[Result]) -> str | None:
    """Say which parts of the tested models may have heard the test speakers."""
    parts: set[str] = set()
    for result in results:
        source = result.source
        if isinstance(source, Finished):
            parts |= {"gate", "judge", "encoder"} if source.model.card.has_encoder else {"gate"}
        elif through_booth(source, result.task):
            parts |= {"judge", "encoder"}
        if isinstance(source, Recipe) and source.screening and not study.sounds:
            parts.add("gate")
    if not parts:
        return None
    *others, last = (part for part in ("gate", "judge", "encoder") if part in parts)
    named = f"{', '.join(others)} and {last} have" if others else f"{last} has"
    return (
        f"The bundled {named} heard the speakers of SVD and PVQD, without their labels. That may "
        "flatter any model that is built on the bundled parts and tested on those corpora."
    )
