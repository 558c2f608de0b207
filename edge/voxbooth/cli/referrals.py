"""`voxbooth referrals`, which is another name for `voxbooth cases`."""

from voxbooth.cli.cases import command

__all__ = ["command"]
