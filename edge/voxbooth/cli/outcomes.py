"""`voxbooth outcomes`"""

from datetime import datetime
from pathlib import Path

import click

from voxbooth.cli.history_options import history_options, make_period, open_logs
from voxbooth.reports.findings import follow_up
from voxbooth.reports.findings_file import read_findings, store_findings


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@history_options
def command(
    file: Path,
    log_dirs: tuple[Path, ...],
    config_path: Path | None,
    first: datetime | None,
    last: datetime | None,
) -> None:
    """Enter the clinic's findings, and see how many referrals were confirmed.

    FILE is a CSV or .xlsx table with a column `id` or `code`, and a column `finding` that says
    disorder or healthy. If codes were used again, --from and --to choose the screening's days.
    """
    period, left_out = make_period(first, last), list[str]()
    try:
        with open_logs(log_dirs, config_path) as index:
            findings = read_findings(file, index, period, left_out.append)
            changed = store_findings(index, findings)
            click.echo(f"Findings in the file: {len(findings)}. New or changed: {changed}.")
            index.database.catch_up()
            sentences = follow_up(index.entries(period)).sentences
        click.echo("\n".join(sentences))
    finally:
        for why in left_out:
            click.echo(why, err=True)
