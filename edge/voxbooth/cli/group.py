"""The command group behind both `voxbooth` and `voxbooth-train`."""

from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import click

from voxbooth.core.errors import VoxboothError, needs_extra


class CommandGroup(click.Group):
    """Imports only the command that was asked for, and reports curable errors in one line.

    The command `name` is the attribute `command` of the module `package.name`.
    """

    def __init__(
        self, *args: Any, package: str, names: Sequence[str], extra: str = "", **kwargs: Any
    ) -> None:
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **kwargs)
        self._package = package
        self._names = list(names)
        self._extra = extra

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._names:
            return None
        try:
            with needs_extra(self._extra) if self._extra else nullcontext():
                command: click.Command = import_module(f"{self._package}.{cmd_name}").command
        except VoxboothError as error:
            raise click.ClickException(str(error)) from error
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VoxboothError as error:
            click.ClickException(str(error)).show()
            ctx.exit(error.exit_status)
