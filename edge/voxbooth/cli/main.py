"""The `voxbooth` command."""

import click

from voxbooth.cli.group import CommandGroup

COMMANDS = (
    "demo",
    "monitor",
    "score",
    "devices",
    "doctor",
    "status",
    "calibrate",
    "level",
    "questions",
    "languages",
    "teach",
    "model",
    "export",
    "report",
    "cases",
    "referrals",
    "mark",
    "outcomes",
    "recode",
    "void",
    "erase",
    "roster",
    "links",
    "programme",
    "summary",
    "manifest",
    "collect",
    "booths",
    "serve",
    "staff",
    "audit",
    "disclose",
    "bench",
)


@click.group(cls=CommandGroup, package="voxbooth.cli", names=COMMANDS)
@click.version_option(package_name="voxbooth")
def main() -> None:
    """Screen held vowels for signs of a voice disorder. This screens; it does not diagnose."""
