"""`voxbooth links`"""

from pathlib import Path

import click

from voxbooth.cli.history_options import log_dir_option
from voxbooth.cli.options import config_option
from voxbooth.cli.text_output import text_output
from voxbooth.core.codes import as_code
from voxbooth.core.errors import VoxboothError
from voxbooth.reports.invitations import invite, slips, table
from voxbooth.reports.spreadsheet import write_rows
from voxbooth.settings.folders import find_booth
from voxbooth.store.links import read_links, withdraw_links
from voxbooth.store.roster import read_roster


@click.command("links")
@click.argument("typed", nargs=-1, metavar="[CODE]...")
@click.option("--group", metavar="NAME", help="Only this group of the roster.")
@click.option(
    "--withdraw", is_flag=True, help="Make the links of these codes or this group stop working."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A .html file of slips with QR codes, or a .csv file for a mail merge.",
)
@log_dir_option
@config_option
def command(
    typed: tuple[str, ...],
    group: str | None,
    withdraw: bool,
    output: Path | None,
    log_dir: Path | None,
    config_path: Path | None,
) -> None:
    """Give people a link with which to check their voice on their own phone.

    With no CODE, it is for everybody on the roster. Whoever has a link that works keeps it.
    """
    if output and output.suffix.lower() not in (".html", ".csv"):
        raise click.UsageError("Name a .html file to print, or a .csv file for a mail merge.")
    if withdraw and not (typed or group):
        raise click.UsageError("Say whose links to withdraw, by their codes or with --group.")
    settings, folders, config_path = find_booth(config_path)
    folder = log_dir or folders.log
    codes = _chosen(typed, group, read_roster(folder).groups, any_code=withdraw)
    if withdraw:
        had = read_links(folder).keys() & codes
        withdraw_links(folder, had)
        click.echo(f"Links withdrawn: {len(had)}.")
        return
    invitations = invite(codes, settings, folder, folders.state)
    with text_output(output) as out:
        if output and output.suffix.lower() == ".html":
            out.write(slips(invitations, settings))
        else:
            write_rows(out, table(invitations), decimal_comma=False)
    if output:
        click.echo(f"Wrote {len(invitations)} links to {output}. Each is a secret for one person.")


def _chosen(
    typed: tuple[str, ...], group: str | None, roster: dict[str, str], *, any_code: bool
) -> list[str]:
    codes = [as_code(code) for code in typed] or list(roster)
    if roster and not any_code and (unknown := [code for code in codes if code not in roster]):
        raise VoxboothError(f"{unknown[0]} is not on the roster. Check it for a typing mistake.")
    if group:
        codes = [code for code in codes if roster.get(code, "").casefold() == group.casefold()]
    if not codes:
        known = ", ".join(sorted(set(roster.values()) - {""})[:20])
        raise VoxboothError(
            f"Nobody is in the group {group!r}. The roster has: {known or 'no groups'}."
            if roster
            else "There is no roster. Load one with `voxbooth roster FILE`, or name the codes."
        )
    return codes
