"""`voxbooth staff`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from voxbooth.cli.history_options import Logs, log_dir_option, print_lines
from voxbooth.cli.options import config_option
from voxbooth.core.errors import VoxboothError
from voxbooth.store.files import editing
from voxbooth.store.staff import (
    ROLES,
    Member,
    Role,
    key_fingerprint,
    new_key,
    read_staff,
    store_staff,
)

_LONGEST_NAME = 60


@click.group()
def command() -> None:
    """Give each member of staff their own sign-in, in place of the shared token."""


@command.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), required=True)
@log_dir_option
@config_option
def add(name: str, role: Role, log_dir: Path | None, config_path: Path | None) -> None:
    """Add somebody, or give them a new key and role. The key is shown once."""
    name, key = " ".join(name.split()), new_key()
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        raise click.UsageError(f"Give a name of up to {_LONGEST_NAME} characters.")
    with _changing(Logs.of_one(log_dir, config_path), f"the sign-in of {name}") as members:
        is_first = not members
        members[name.casefold()] = Member(name, role, key_fingerprint(key))
    click.echo(f"{name} signs in as {role} with this key: {key}")
    if is_first:
        click.echo("The shared token now opens only the visitor's screen and the metrics.")


@command.command()
@click.argument("name")
@log_dir_option
@config_option
def remove(name: str, log_dir: Path | None, config_path: Path | None) -> None:
    """Remove somebody, which signs them out at once."""
    name = " ".join(name.split())
    with _changing(Logs.of_one(log_dir, config_path), f"the sign-in of {name}") as members:
        if members.pop(name.casefold(), None) is None:
            raise VoxboothError(f"Nobody is called {name!r}. `voxbooth staff list` has the names.")
    click.echo(f"{name} is removed.")
    if not members:
        click.echo("Nobody is named now, so the shared token opens every page again.")


@command.command("list")
@log_dir_option
@config_option
def list_staff(log_dir: Path | None, config_path: Path | None) -> None:
    """List the named staff and their roles."""
    members = read_staff(Logs.of_one(log_dir, config_path).folders[0])
    lines = [f"{member.name}: {member.role}" for member in members]
    print_lines(lines or ["Nobody is named, so all staff share one token."])


@contextmanager
def _changing(logs: Logs, what: str) -> Iterator[dict[str, Member]]:
    """Yield the staff by their names in lower case, and store them afterwards."""
    (folder,) = logs.folders
    if not folder.is_dir():
        raise VoxboothError(
            f"There is no log folder {folder}. Name the booth's or hub's with --log-dir."
        )
    with editing(folder):
        members = {member.name.casefold(): member for member in read_staff(folder)}
        yield members
        store_staff(folder, list(members.values()))
    logs.audit("corrected", what)
