"""Gathering the takes that a calibration is made from: recordings, or results in the log."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from pathlib import Path
from typing import NamedTuple

from voxbooth.audio.capture.devices import same_microphone, stable_name
from voxbooth.audio.files.folders import Skipped, find_recordings
from voxbooth.audio.files.opening import open_audio
from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Event, Phonation, Recording, Result, Visit, short_id
from voxbooth.log.reader import LogReader
from voxbooth.log.visits import read_visits
from voxbooth.model.loading import Model
from voxbooth.screening.recording import RecordedVisit

# Eight letters and digits of any kind, so that an O typed for a 0 is reported as an id.
_ID = re.compile(r"[0-9a-f][0-9a-f-]{7,35}|[0-9a-z]{8}", re.IGNORECASE)
_LIST_SUFFIXES = (".txt", ".csv")
_MAX_LIST_CHARACTERS = 2**20


class Named(NamedTuple):
    name: str
    """What the operator called it."""
    record: Result | Recording
    vowel_score: float | None
    """Of the vowel alone, whatever else counted towards the record's own score."""


class Scores(NamedTuple):
    """One for each person: of the vowel alone, and with the sentence where that counted."""

    vowel: list[float]
    sentence: list[float]


def split_ids(arguments: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the recordings' paths, and the ids: typed, pasted as a list, or in a text file."""
    paths, ids = [], []
    for argument in filter(str.strip, arguments):
        words = _words(argument)
        if argument.lower().endswith(_LIST_SUFFIXES):
            ids += _listed_ids(Path(argument))
        elif all(map(_ID.fullmatch, words)) and not os.path.lexists(argument):
            ids += words
        else:
            paths.append(argument)
    return paths, ids


def _words(text: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', text)


def _listed_ids(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_LIST_CHARACTERS + 1)
    except OSError as error:
        raise VoxboothError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise VoxboothError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > _MAX_LIST_CHARACTERS:
        raise VoxboothError(f"{path} is over 1 MB, so it is no list of ids. Check the path.")
    for number, line in enumerate(text.splitlines(), 1):
        # Skipping other words would take a whole export, patients and all, for healthy people.
        if other := next(filterfalse(_ID.fullmatch, _words(line)), None):
            raise VoxboothError(
                f"{path}, line {number}: {other[:40]!r} is no id. List only the ids of the "
                "healthy people's takes, such as 08B1E33D, with no heading."
            )
    return _words(text)


def recorded_takes(
    paths: Sequence[str],
    model: Model,
    skipped: Skipped,
    *,
    channel: int | None,
    min_duration_s: float,
    language: str | None,
) -> Iterator[Named]:
    for path, error in find_recordings(paths, skipped):
        if error:
            raise error
        visit = RecordedVisit(model, language=language, min_duration_s=min_duration_s)
        with open_audio(path, channel) as audio:
            deque(visit.screen(audio.blocks(), audio.rate_hz, audio.coding), maxlen=0)
        yield Named(path, visit.result(path), visit.vowel_score)


def logged_takes(ids: Sequence[str], log_dirs: Sequence[Path], model: Model) -> Iterator[Named]:
    if not ids:
        return
    found: dict[str, dict[str, Result]] = {short_id(typed): {} for typed in ids}
    vowel_scores: dict[str, float] = {}
    for folder in log_dirs:
        log = LogReader(folder)
        results: Iterable[Result] = chain(log.records(Phonation), read_visits(log))
        for record in results:
            if (matches := found.get(short_id(record.id))) is not None:
                matches[record.id.lower()] = record
            visit = record.visit if isinstance(record, Phonation) else None
            if visit and record.score is not None and short_id(visit) in found:
                vowel_scores.setdefault(visit, record.score)
    for typed in ids:
        records = [
            r for full, r in found[short_id(typed)].items() if full.startswith(typed.lower())
        ]
        if not records:
            raise VoxboothError(
                f"{typed} is no file, and no visit or take in {', '.join(map(str, log_dirs))}. "
                "Check the id, or name the booth's log with --log-dir."
            )
        if len(records) > 1:
            raise VoxboothError(
                f"{typed} begins the ids {', '.join(r.id for r in records)}. Give one whole."
            )
        if records[0].model != model.sha256:
            raise VoxboothError(
                f"{typed} was scored by the model {records[0].model[:12]}, and this calibration "
                f"is for {model.sha256[:12]}. Record that person again, or name it with --model."
            )
        (record,) = records
        alone = None if _has_sentence(record) else record.score
        yield Named(typed, record, vowel_scores.get(record.id, alone))


def _has_sentence(record: Result | Recording) -> bool:
    return isinstance(record, Visit | Recording) and "sentence" in record.basis


def usable_scores(takes: Iterable[Named], leave_out: Callable[[str], None]) -> Scores:
    """Return each person's scores, and tell `leave_out` why any take is not among them."""
    scores = Scores([], [])
    seen: dict[object, str] = {}
    for name, record, vowel_score in takes:
        if record.score is None:
            leave_out(f"{name} is left out: it is a retry ({record.reason}).")
            continue
        # Two takes agree in all of these only if they are the same audio.
        marks: list[object] = [(vowel_score, record.duration_s, record.f0_hz)]
        if isinstance(record, Result) and record.participant:
            marks.append((record.participant, record.time[:10]))
        if earlier := next((seen[mark] for mark in marks if mark in seen), None):
            leave_out(f"{name} is left out: it is the same take or participant as {earlier}.")
            continue
        seen |= dict.fromkeys(marks, name)
        if vowel_score is not None:
            scores.vowel.append(vowel_score)
        if _has_sentence(record):
            scores.sentence.append(record.score)
    return scores


def microphone_of(takes: Iterable[Named], named: str | None) -> str | None:
    """Return the one microphone that the operator and the logged takes agree on, if any says."""
    microphone = named and stable_name(named)
    for name, record, _ in takes:
        heard_by = record.microphone if isinstance(record, Result) else None
        if heard_by and microphone and not same_microphone(heard_by, microphone):
            raise VoxboothError(
                f"{name} was heard by the microphone {heard_by!r}, not {microphone!r}. "
                "A calibration holds for one kind of microphone: leave out the other's takes."
            )
        microphone = microphone or heard_by
    return microphone or None


def last_microphone(log_dir: Path) -> str | None:
    """Return the microphone that a booth last listened to."""
    if not log_dir.is_dir():
        return None
    opened = (event for event in LogReader(log_dir).newest(Event) if event.event == "listening")
    return next((event.microphone or None for event in opened), None)
