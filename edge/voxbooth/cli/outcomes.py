"""`voxbooth outcomes`"""

from pathlib import Path

import click

from voxbooth.cli.history_options import Logs, print_lines, takes_logs
from voxbooth.reports.findings import follow_up
from voxbooth.reports.findings_file import read_findings, store_findings
from voxbooth.reports.view import table_lines
from voxbooth.store.cases import count_cases, totals_in_words


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@takes_logs
def command(file: Path, logs: Logs) -> None:
    """Enter the clinic's findings, and see how many referrals were confirmed.

    FILE is a CSV or .xlsx table with a column `id` or `code`, and a column `finding` that says
    disorder or healthy. If codes were used again, --from and --to choose the screening's days.
    """
    left_out: list[str] = []
    try:
        with logs.open() as index:
            findings = read_findings(file, index, logs.period, left_out.append)
            changed = store_findings(index, findings)
            table, cases = follow_up(index.entries(logs.period)).table(), count_cases(index)
        visit_ids = [visit_id for of_row in changed.values() for visit_id in of_row]
        logs.audit("corrected" if changed else "saw", "findings, from a file", visit=visit_ids)
        click.echo(f"Findings in the file: {len(findings)}. New or changed: {len(changed)}.")
        print_lines([*table_lines(table), "", totals_in_words(cases)])
    finally:
        for why in left_out:
            click.echo(why, err=True)
