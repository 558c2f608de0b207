"""Results as CSV that a spreadsheet opens, and in which text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC
from functools import lru_cache
from operator import attrgetter
from typing import TextIO

from voxbooth.history.logs import Result
from voxbooth.history.participants import Participant

MEASURES = (
    "severity",
    "duration_s",
    "f0_hz",
    "f0_sd_hz",
    "cpps_db",
    "hnr_db",
    "jitter_percent",
    "shimmer_percent",
    "level_dbfs",
    "snr_db",
)
_WHEN = ("time", "local_time", "clock_synced", "booth")
_OUTCOME = ("verdict", "reason", "score", "threshold", *MEASURES)
_PERSON = ("participant", "participant_verdict", "participant_score", "participant_answered")
_SET_UP = ("microphone", "calibration", "model")
_measures = attrgetter(*MEASURES)

Cell = str | float | None
# Also after a separator, since a spreadsheet of another locale splits the line there.
_FORMULA = re.compile(r"""(^|[,;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")  # noqa: RUF001
# A spreadsheet would read 007 as 7, 3-12 as a date and 1E5 as 100000.
_MISREAD = re.compile(r"0\d+|\d{16,}|\d+([-./:E]\d+)+", re.IGNORECASE)


def write_csv(
    file: TextIO,
    results: Sequence[Result],
    participants: Mapping[str, Participant],
    *,
    by_participant: bool = False,
    decimal_comma: bool = False,
) -> None:
    """Write a row for each phonation, or for each participant. `file` is UTF-8 with newline=""."""
    # Excel reads UTF-8 only after a byte-order mark. ASCII needs none, which suits scripts.
    texts = ((each.booth, each.participant, each.microphone, each.verdict) for each in results)
    if not all(text.isascii() for row in texts for text in row if text):
        file.write("\N{BYTE ORDER MARK}")
    rows = (_participant_rows if by_participant else _phonation_rows)(results, participants)
    if decimal_comma:
        csv.writer(file, delimiter=";").writerows(map(_with_decimal_commas, rows))
    else:
        csv.writer(file).writerows(rows)


@lru_cache(maxsize=1024)
def as_text(text: str | None) -> str | None:
    """Put an apostrophe wherever a spreadsheet would run the text, or turn it into a number."""
    if text is None:
        return None
    return f"'{text}" if _MISREAD.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def _phonation_rows(
    results: Iterable[Result], participants: Mapping[str, Participant]
) -> Iterator[Sequence[Cell]]:
    yield (*_WHEN, "id", *_OUTCOME, *_PERSON, *_SET_UP)
    for take in results:
        person = participants.get(take.id)
        yield (
            *_when(take),
            as_text(take.id),
            *(as_text(take.verdict), as_text(take.reason), take.score, take.threshold),
            *_measures(take),
            *(_person(person) if person else (None,) * len(_PERSON)),
            *_set_up(take),
        )


def _participant_rows(
    results: Iterable[Result], participants: Mapping[str, Participant]
) -> Iterator[Sequence[Cell]]:
    yield (*_WHEN, "participant", *_OUTCOME, "takes", "answered", "ids", *_SET_UP)
    for take in results:
        person = participants.get(take.id)
        # Dated by the first take, so that exports of adjoining periods hold each person once.
        if person and take is person.takes[0]:
            last = person.last
            yield (
                *_when(take),
                as_text(person.code),
                *(as_text(person.verdict), as_text(last.reason), person.score, last.threshold),
                *map(person.median, MEASURES),
                *(len(person.takes), len(person.pooled)),
                as_text(" ".join(each.id for each in person.takes)),
                *_set_up(last),
            )


def _when(take: Result) -> tuple[Cell, ...]:
    return (
        take.time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        take.time.isoformat(" ")[:19],
        None if take.clock_synced is None else str(take.clock_synced).lower(),
        as_text(take.booth),
    )


def _person(person: Participant) -> tuple[Cell, ...]:
    return as_text(person.code), as_text(person.verdict), person.score, len(person.pooled)


def _set_up(take: Result) -> tuple[Cell, ...]:
    return as_text(take.microphone), as_text(take.calibration), as_text(take.model)


def _with_decimal_commas(row: Sequence[Cell]) -> Sequence[Cell]:
    return [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row]
