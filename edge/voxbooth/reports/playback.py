"""A visit's kept recordings, for the staff's page on which a clinician hears them."""

from pathlib import Path
from typing import NamedTuple

from voxbooth.audio.files.opening import AudioError, read_audio
from voxbooth.core.clock import RATE_HZ
from voxbooth.core.records import TakeRecord
from voxbooth.features.spectrum import FRAME
from voxbooth.reports.pictures import Picture, draw
from voxbooth.store.kept import Kept


class Player(NamedTuple):
    path: Path
    title: str
    picture: Picture | None
    """None if the sound is too short to draw, or its file is damaged."""


def players(recordings: list[Kept], takes: list[TakeRecord]) -> list[Player]:
    reasons = {take.id: take.reason for take in takes}
    found = []
    for kept in recordings:
        reason = reasons.get(kept.take)
        title = f"{kept.task}{f', not used ({reason})' if reason else ''}"
        title = title.replace("_", " ").capitalize()
        found.append(Player(kept.path, title, _picture(kept.path, title)))
    return found


def _picture(path: Path, title: str) -> Picture | None:
    try:
        samples, rate_hz = read_audio(path)
    except AudioError:
        return None
    return draw(title, 0.0, samples) if rate_hz == RATE_HZ and len(samples) >= FRAME else None
