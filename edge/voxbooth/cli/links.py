"""`voxbooth links`"""

from pathlib import Path

import click

from voxbooth.cli.history_options import FILE, Logs, group_option, log_dir_option
from voxbooth.cli.options import config_option
from voxbooth.cli.text_output import text_output
from voxbooth.reports.invitations import chosen_codes, invite, slips, table
from voxbooth.reports.spreadsheet import write_download
from voxbooth.settings.folders import find_booth
from voxbooth.store.links import withdraw_links


@click.command("links")
@click.argument("typed", nargs=-1, metavar="[CODE]...")
@group_option
@click.option(
    "--withdraw", is_flag=True, help="Make the links of these codes or this group stop working."
)
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="FILE",
    help="A .html file of slips with QR codes, or a .csv file for a mail merge.",
)
@log_dir_option
@config_option
def command(
    typed: tuple[str, ...],
    group: str,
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
    logs = Logs.of_one(log_dir, config_path)
    with logs.open(may_be_empty=True) as index:
        codes = chosen_codes(index, typed, group, any_code=withdraw)
        if withdraw:
            click.echo(f"Links withdrawn: {withdraw_links(index, codes)}.")
            logs.audit("corrected", "personal links")
            return
        invitations = invite(index, codes, settings, folders.state)
    logs.audit("exported", "personal links")
    as_slips = output and output.suffix.lower() == ".html"
    with text_output(output) as out:
        write_download(slips(invitations, settings) if as_slips else table(invitations), out.buffer)
    if output:
        click.echo(f"Wrote {len(invitations)} links to {output}. Each is a secret for one person.")
