"""All that can happen at a booth. `step` takes these, one at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from voxbooth.core.records import Window
from voxbooth.core.snapshot import Press
from voxbooth.visit.open_visit import Setup
from voxbooth.visit.tasks.base import Take


class Tick(NamedTuple):
    """Time has passed. Every other event happens at the time of the latest tick."""

    now_s: float
    """In seconds that never run backwards."""


class Sounding(NamedTuple):
    """A sound is under way, which may turn out to be a take."""

    is_held: bool
    """Whether it is a held sound. If not, it is talk."""


class Pressed(NamedTuple):
    button: Press
    serial: int | None = None
    """That of the screen on which it was pressed. On any other screen the press does nothing."""


class Answered(NamedTuple):
    choice: str
    serial: int | None = None
    """That of the screen on which it was chosen. On any other screen the choice does nothing."""


class LanguageChosen(NamedTuple):
    language: str


class CodeSet(NamedTuple):
    """Staff have set the participant code for the next visit. None ends a code that is unused."""

    code: str | None


class CodeMoved(NamedTuple):
    """Staff have given the code that waits to the visit that is under way."""


class Deafened(NamedTuple):
    """The microphone was lost."""


class Stopped(NamedTuple):
    """The monitor is stopping."""


class Recorded(NamedTuple):
    """A whole visit's takes have been found in files. Nobody is there to be asked anything."""

    takes: Sequence[Take]


BoothEvent = (
    Tick
    | Setup
    | Sounding
    | Window
    | Take
    | Pressed
    | Answered
    | LanguageChosen
    | CodeSet
    | CodeMoved
    | Deafened
    | Stopped
    | Recorded
)
"""A `Setup` is new settings, a `Window` is a held vowel's latest score, and a `Take` has ended."""
