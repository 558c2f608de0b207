"""Results as CSV that a spreadsheet opens, and in which text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, TextIO

from voxbooth.core.records import Result
from voxbooth.reports.job import Table
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.participants import Participant, find_participants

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
# These stand last, so that programs that count columns still find those of the first release.
_RATINGS = ("roughness", "breathiness", "strain")
_SPEECH = ("speech_cpps_db", "speech_f0_hz")
_measures, _ratings, _speech = attrgetter(*MEASURES), attrgetter(*_RATINGS), attrgetter(*_SPEECH)

Cell = str | float | None
# Also after a separator, since a spreadsheet of another locale splits the line there.
_FORMULA = re.compile(r"""(^|[,;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")  # noqa: RUF001
# A spreadsheet would read 007 as 7, 1E5 as 100000, 3-12 and MAR-1 as dates, and WAHR as true.
_MONTH = (
    "(jan(uary?)?|feb(ruary?|rero)?|m[aä]r(ch|zo?)?|mrz|a[pb]r(il)?|ma(yo?|i)|ju[nl](e|y|io?)?|"
    "aug(ust)?|sep(t|ti?embe?re?)?|o[ck]t(ober|ubre)?|nov(i?embe?re?)?|d[ei][cz](i?embe?re?)?|"
    "ene(ro)?|ago(sto)?)"
)
_MISREAD = re.compile(
    r"0\d+|\d{16,}|\d+[-./:E][-./:E\d]*|\d+ ?[ap]m|true|false|wahr|falsch|verdadero|falso|"
    rf"\d[-./ \d]*{_MONTH}[-./ \d]*|{_MONTH}[-./ ]*\d[-./ \d]*",
    re.IGNORECASE,
)


class Sheet(NamedTuple):
    rows: Iterator[Sequence[Cell]]
    is_ascii: bool

    def write(self, file: TextIO, *, decimal_comma: bool = False) -> None:
        """`file` is UTF-8 with newline=""."""
        # Excel reads UTF-8 only after a byte-order mark. ASCII needs none, which suits scripts.
        if not self.is_ascii:
            file.write("\N{BYTE ORDER MARK}")
        if decimal_comma:
            csv.writer(file, delimiter=";").writerows(map(_with_decimal_commas, self.rows))
        else:
            csv.writer(file).writerows(self.rows)


def make_sheet(logs: Logs, period: Period, table: Table) -> Sheet:
    """Go through the log once now, so that a bad one is refused before any row is written."""
    results: Iterable[Result] = (
        logs.takes(period) if table == "phonations" else logs.visits(period, old_retries=True)
    )
    texts = {
        f"{each.booth}{each.participant}{each.microphone}{each.verdict}".isascii()
        for each in results
    }
    rows = {"visits": _visit_rows, "phonations": _take_rows, "participants": _participant_rows}
    return Sheet(rows[table](logs, period), is_ascii=all(texts))


@lru_cache(maxsize=1024)
def as_text(text: str | None) -> str | None:
    """Put an apostrophe wherever a spreadsheet would run the text, or turn it into a number."""
    if text is None:
        return None
    return f"'{text}" if _MISREAD.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def _visit_rows(logs: Logs, period: Period) -> Iterator[Sequence[Cell]]:
    yield (
        *_WHEN,
        "id",
        *_OUTCOME,
        *_RATINGS,
        *_SPEECH,
        "participant",
        "basis",
        "language",
        "takes",
        *_SET_UP,
    )
    for visit in logs.visits(period):
        yield (
            *_when(visit),
            as_text(visit.id),
            *_outcome(visit),
            *_ratings(visit),
            *_speech(visit),
            *(as_text(visit.participant), " ".join(visit.basis), as_text(visit.language)),
            as_text(" ".join(visit.takes)),
            *_set_up(visit),
        )


def _take_rows(logs: Logs, period: Period) -> Iterator[Sequence[Cell]]:
    people: dict[str, tuple[Cell, ...]] = {}
    for person in _participants(logs, period):
        cells = _person(person.deciding.verdict, person.deciding.score, len(person.answered))
        people |= {visit.id: cells for visit in person.visits}
    yield (*_WHEN, "id", *_OUTCOME, *_PERSON, *_SET_UP, "visit", *_RATINGS)
    for take in logs.takes(period):
        yield (
            *_when(take),
            as_text(take.id),
            *_outcome(take),
            as_text(take.participant),
            *people.get(take.visit or take.id, (None, None, None)),
            *_set_up(take),
            as_text(take.visit),
            *_ratings(take),
        )


def _participant_rows(logs: Logs, period: Period) -> Iterator[Sequence[Cell]]:
    yield (
        *(*_WHEN, "participant", *_OUTCOME, "takes", "answered", "ids", *_SET_UP),
        *("disagreement", "visits", *_RATINGS, *_SPEECH, "basis"),
    )
    for person in _participants(logs, period):
        # Dated by the first visit, so that exports of adjoining periods hold each person once.
        if period.holds(person.visits[0].moment.date()):
            takes = [take for visit in person.visits for take in visit.takes]
            yield (
                *_when(person.visits[0]),
                as_text(person.code),
                *_outcome(person.deciding),
                *(len(takes), len(person.answered), as_text(" ".join(takes))),
                *_set_up(person.deciding),
                str(person.disagreement).lower(),
                as_text(" ".join(visit.id for visit in person.visits)),
                *_ratings(person.deciding),
                *_speech(person.deciding),
                " ".join(person.deciding.basis),
            )


def _participants(logs: Logs, period: Period) -> Iterator[Participant]:
    return find_participants(logs.visits(period.widened(), old_retries=True))


@lru_cache(maxsize=2**15)  # Scores have four digits, so many people can share these cells.
def _person(verdict: str, score: float | None, answered: int) -> tuple[Cell, ...]:
    return as_text(verdict), score, answered


def _when(result: Result) -> tuple[Cell, ...]:
    return (
        result.time,
        result.moment.isoformat(" ")[:19],
        None if result.clock_synced is None else str(result.clock_synced).lower(),
        as_text(result.booth),
    )


def _outcome(result: Result) -> tuple[Cell, ...]:
    verdict = as_text(result.verdict)
    return verdict, result.reason, result.score, result.threshold, *_measures(result)


def _set_up(result: Result) -> tuple[Cell, ...]:
    return as_text(result.microphone), as_text(result.calibration), as_text(result.model)


def _with_decimal_commas(row: Sequence[Cell]) -> Sequence[Cell]:
    return [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row]
