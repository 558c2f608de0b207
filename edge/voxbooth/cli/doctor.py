"""`voxbooth doctor`."""

import shutil
import sys
import textwrap
from pathlib import Path

import click
import msgspec

from voxbooth.cli import options
from voxbooth.doctor.finding import Finding
from voxbooth.system.private_memory import keep_memory_private

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


@click.command()
@options.config_option
@click.option("--device", metavar="NAME", help="Check this microphone, not the booth's.")
@click.option(
    "--listen-for",
    "listen_s",
    type=options.Number(1.5, 60),
    default=8.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to listen.",
)
@options.json_option
def command(config_path: Path | None, device: str | None, listen_s: float, as_json: bool) -> None:
    """Check a booth, and say what to do about each fault.

    When it listens, keep quiet for two seconds and then say "aaah" as a visitor would. A running
    monitor is not disturbed, and logs that take like any other. Exits with 1 if a check fails.
    """
    from voxbooth.doctor.examination import Examination

    def invite() -> None:
        text = f'Listening for {listen_s:g} s. Keep quiet for two, then say "aaah" for three.'
        click.secho(text, bold=True, err=True)

    keep_memory_private()
    statuses = []
    for finding in Examination(config_path, device).findings(listen_s, invite):
        statuses.append(finding.status)
        click.echo(msgspec.json.encode(finding) if as_json else _row(finding))
    if not as_json:
        click.echo(", ".join(f"{statuses.count(s)} {s}" for s in _COLOURS if s in statuses))
    sys.exit(1 if "fail" in statuses else 0)


def _row(finding: Finding) -> str:
    lead = click.style(f"{finding.status.upper():<6}", fg=_COLOURS[finding.status])
    lines = [finding.message]
    if sys.stdout.isatty():
        width = max(30, shutil.get_terminal_size().columns - 20)
        lines = textwrap.wrap(finding.message, width, break_on_hyphens=False)
    return f"{lead}{finding.check:<13}" + f"\n{'':19}".join(lines)
