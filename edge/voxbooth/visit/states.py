"""The states of a booth's turn, and the one table of transitions between them.

Theory of operation
-------------------

A visit is a list of steps. It is open in ASKING, ASKING_AGAIN and CONFIRMING, and in those
states the screen shows its step and its code. desk.py turns each take, touch and timeout into one
event, and looks it up here. An event that has no entry is ignored.

An entry gives the next state. If it also gives an ending, the open visit ends there and its
record is made. That record is shown only if the next state is SHOWING, so that nobody is shown
the result of somebody who has gone. Entering ASKING with no visit open opens one.

A take that may be somebody else's is never added to a visit. In CONFIRMING it waits, with no
owner, until the person says whose it is. If nobody does, the visits are split.
"""

from enum import Enum, auto
from typing import NamedTuple

from voxbooth.core.records import Ending


class State(Enum):
    FREE = auto()
    ASKING = auto()
    ASKING_AGAIN = auto()
    """The last try failed, and the advice is up."""
    CONFIRMING = auto()
    SHOWING = auto()


class Event(Enum):
    ARRIVAL = auto()
    """Start or a held vowel, while no visit is open."""
    NEWCOMER = auto()
    """The person at the booth is not the one whose visit is open."""
    UNAGREED_NEWCOMER = auto()
    """A newcomer, for whom nothing may begin until they have agreed to the site's notice."""
    NEXT_STEP = auto()
    FAILED_TRY = auto()
    DOUBT = auto()
    """A take may be somebody else's, or a question has stood untouched for a while."""
    CONFIRMATION = auto()
    LAST_STEP = auto()
    SILENCE = auto()
    """The time for a step that can be skipped ran out."""
    TIMEOUT = auto()
    """Any other time ran out."""
    DEAFNESS = auto()
    DONE = auto()
    STOP = auto()


class Move(NamedTuple):
    to: State
    ending: Ending | None = None


_IN_ANY_OPEN_VISIT = {
    Event.NEWCOMER: Move(State.ASKING, "left"),
    Event.UNAGREED_NEWCOMER: Move(State.FREE, "left"),
    Event.TIMEOUT: Move(State.FREE, "left"),
    Event.STOP: Move(State.FREE, "interrupted"),
}
_AT_A_STEP = _IN_ANY_OPEN_VISIT | {
    Event.NEXT_STEP: Move(State.ASKING),
    Event.FAILED_TRY: Move(State.ASKING_AGAIN),
    Event.DOUBT: Move(State.CONFIRMING),
    Event.LAST_STEP: Move(State.SHOWING, "finished"),
    Event.SILENCE: Move(State.SHOWING, "silence"),
    Event.DEAFNESS: Move(State.SHOWING, "interrupted"),
}
TRANSITIONS: dict[State, dict[Event, Move]] = {
    State.FREE: {Event.ARRIVAL: Move(State.ASKING)},
    State.ASKING: _AT_A_STEP,
    State.ASKING_AGAIN: _AT_A_STEP,
    State.CONFIRMING: _IN_ANY_OPEN_VISIT | {Event.CONFIRMATION: Move(State.ASKING)},
    State.SHOWING: {
        Event.ARRIVAL: Move(State.ASKING),
        Event.DONE: Move(State.FREE),
        Event.TIMEOUT: Move(State.FREE),
    },
}
