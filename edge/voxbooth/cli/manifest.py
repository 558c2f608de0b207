"""`voxbooth manifest`"""

from collections import Counter
from pathlib import Path

import click

from voxbooth.cli.history_options import FILE, Logs, takes_logs
from voxbooth.cli.text_output import text_output
from voxbooth.core.errors import VoxboothError
from voxbooth.reports.manifest import ManifestRow, manifest_rows
from voxbooth.reports.spreadsheet import write_rows


@click.command()
@click.option("-o", "--output", type=FILE, metavar="FILE", required=True, help="Where to write.")
@takes_logs
def command(output: Path, logs: Logs) -> None:
    """List the kept recordings with their findings, for `voxbooth-train`.

    The list points to the recordings where they are, and copies none.
    """
    with logs.open() as index:
        rows = list(manifest_rows(index, logs.period, output.parent))
    if not rows:
        raise VoxboothError(
            "No visit of these days has a kept recording. A booth keeps them only with "
            "`keep = true` under [recordings], and a hub has none. See docs/recordings.md."
        )
    logs.audit("exported", "the list of kept recordings")
    with text_output(output) as out:
        write_rows(out, [ManifestRow._fields, *rows], decimal_comma=False)
    labels = Counter({row.visit: row.label for row in rows}.values())
    click.echo(
        f"Wrote {output}. Visits: {labels.total()}. Healthy: {labels['healthy']}. With a disorder: "
        f"{labels['pathological']}. With no finding: {labels['']}."
    )
