"""How each booth was when it was last heard of, from its events or its last MQTT message."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from voxbooth.core.records import Event
from voxbooth.store.contacts import Contact, read_contacts
from voxbooth.store.layout import format_time
from voxbooth.store.queries import Index, Run

LOW_DISK_BYTES = 200_000_000
_SET_UP = ("version", "model", "calibration", "microphone", "free_bytes")


class BoothState(NamedTuple):
    name: str
    contact: Contact
    is_live: bool
    """Whether this is from an MQTT message, and not from a log."""

    @property
    def is_low_on_disk(self) -> bool:
        free_bytes = self.contact.free_bytes
        return free_bytes is not None and free_bytes < LOW_DISK_BYTES


def find_booths(index: Index) -> list[BoothState]:
    last_runs = {run.booth: run for run in index.runs()}
    states = {name: BoothState(name, _logged(index, run), False) for name, run in last_runs.items()}
    for log in index.logs:
        for name, contact in read_contacts(log.folder).items():
            logged = states[name].contact if name in states else Contact()
            # Visits come by MQTT between two messages, and say nothing of faults or the disk.
            if contact.time >= logged.time or not logged.model:
                latest = replace(contact, time=max(contact.time, logged.time))
                states[name] = BoothState(name, latest, True)
    return [states[name] for name in sorted(states)]


def _logged(index: Index, run: Run) -> Contact:
    last = ("heartbeat", "model", "listening")
    events = index.events_of(run, every=("fault", "recovery"), last=last)
    set_up: dict[str, Any] = {
        name: value
        for event in events
        for name in _SET_UP
        if (value := getattr(event, name, UNSET)) is not UNSET
    }
    has_stopped = bool(events) and events[-1].event == "stop"
    time = format_time(run.last_s)
    return Contact(time=time, is_running=not has_stopped, faults=_faults(events), **set_up)


def _faults(events: Sequence[Event]) -> dict[str, str]:
    faults: dict[str, str] = {}
    for event in events:
        if event.faults is not UNSET:
            faults = dict(event.faults)
        elif event.fault and event.event == "fault":
            faults[event.fault] = event.message
        elif event.fault:
            faults.pop(event.fault, None)
    return faults
