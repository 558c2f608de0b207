"""`voxbooth mark`"""

import click

from voxbooth.cli.history_options import Logs, takes_logs
from voxbooth.core.staff_records import Mark
from voxbooth.store.cases import STEPS, case_of, open_cases, whole_case
from voxbooth.store.corrections import mark, mark_visits
from voxbooth.store.queries import Index
from voxbooth.store.search import Match, as_typed_code, search

_ACTIONS: dict[str, Mark] = {
    "acknowledged": "acknowledge",
    "told": "tell",
    "closed": "close",
    "open": "reopen",
    "kept": "keep",
}


@click.command()
@click.argument("state", type=click.Choice(list(_ACTIONS)))
@click.argument("query", metavar="[NUMBER_OR_CODE]", required=False)
@takes_logs
def command(state: str, query: str | None, logs: Logs) -> None:
    """Move a case on, as the buttons under Cases do.

    `kept` says that a visit is not the erased person's who had its code. `closed` with --to and no
    number closes every case whose visits were all made by that day.
    """
    if query is None and not (state == "closed" and logs.period.last):
        raise click.UsageError("Give a result number or a code.")
    with logs.open() as index:
        if query is None:
            told, subject = _close_all(index, logs), {}
        else:
            match = _find(index, query, logs)
            told, subject = mark(index, match, _ACTIONS[state]), {"visit": match.visit.id}
    logs.audit("corrected", "a visit" if subject else "the cases", **subject)
    click.echo(told)


def _find(index: Index, query: str, logs: Logs) -> Match:
    """Find a visit. A code on the roster stands for the visit that keeps its case open."""
    matches = search(index, query, logs.period)
    is_person = matches.found and index.is_person(as_typed_code(query))
    if is_person and (case := case_of(index, matches.found[0].entry)):
        return Match(case.deciding, index.visit(case.deciding))
    return matches.require_one()


def _close_all(index: Index, logs: Logs) -> str:
    rows = [row for step in STEPS for row in open_cases(index, step, logs.period)]
    cases = (whole_case(index, row) for row in rows)
    within = [case for case in cases if all(logs.period.holds(visit.day) for visit in case.visits)]
    mark_visits(index, [visit for case in within for visit in case.visits], "close")
    urgent = sum(case.step == "urgent" for case in within)
    return f"Cases closed: {len(within)}. Of these, urgent and never acknowledged: {urgent}."
