"""Telling apart booths that have one name, as every Pi has until somebody gives it another."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class _Booth(NamedTuple):
    name: str
    folder: Path
    runs: set[str]


def own_names(runs: Mapping[tuple[Path, str], set[str]]) -> dict[str, str]:
    """Return, by run, a name of its own for each booth that shares its name with another.

    `runs` is by folder and booth. Copies of one booth's log have a run in common, and two booths
    never do.
    """
    booths: list[_Booth] = []
    for (folder, name), some in runs.items():
        copies = [booth for booth in booths if not booth.runs.isdisjoint(some)]
        booths = [booth for booth in booths if booth not in copies]
        every_run = some.union(*(copy.runs for copy in copies))
        booths.append(_Booth(name, copies[0].folder if copies else folder, every_run))
    names = Counter(booth.name for booth in booths)
    endings = Counter((booth.name, booth.folder.name) for booth in booths)
    labels: dict[str, str] = {}
    for name, folder, some in booths:
        if names[name] > 1:
            place = folder.name if folder.name and endings[name, folder.name] == 1 else folder
            labels |= dict.fromkeys(some, f"{name} ({place})")
    return labels
