"""Errors that a user can cure. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class VoxboothError(Exception):
    """An error that a user can cure. Its message names the cause and the cure."""

    exit_status = 1


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that a missing package names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VoxboothError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f"In the voxbooth checkout, run: pip install '.[{extra}]'"
        ) from error
