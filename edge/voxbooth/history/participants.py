"""One result for each person who was given a participant code."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from statistics import median

from voxbooth.core.records import REFER, RETRY, TYPICAL
from voxbooth.history.logs import Logs, Period, Result

# Sites start their codes afresh each screening day, and two people must never share a median.
# A pause is used rather than the date, so that the reader's time zone cannot split a visit.
LONGEST_PAUSE = timedelta(hours=8)


@dataclass
class Participant:
    """The takes that one booth logged under one code, on one occasion, oldest first."""

    code: str
    takes: list[Result]

    @cached_property
    def pooled(self) -> list[Result]:
        """The answered takes. Scores of another model or threshold than the last are left out."""
        answered = [take for take in self.takes if take.score is not None]
        scales = [(take.model, take.threshold) for take in answered]
        return [take for take, scale in zip(answered, scales, strict=True) if scale == scales[-1]]

    @property
    def last(self) -> Result:
        """The last take that counts, or with none the last attempt."""
        return (self.pooled or self.takes)[-1]

    @cached_property
    def score(self) -> float | None:
        return self.median("score")

    @cached_property
    def verdict(self) -> str:
        if self.score is None:
            return RETRY
        if len({take.verdict for take in self.pooled}) == 1:
            return self.last.verdict  # Logged scores are rounded; verdicts were made before that.
        return REFER if self.score >= self.last.threshold else TYPICAL

    def median(self, measure: str) -> float | None:
        values = [value for take in self.pooled if (value := getattr(take, measure)) is not None]
        return round(float(median(values)), 6) if values else None


def find_participants(results: Iterable[Result]) -> dict[str, Participant]:
    """Group results, given oldest first. Returns each coded take's participant by the take's id."""
    latest: dict[tuple[int, str, str], Participant] = {}
    by_take = {}
    for take in results:
        if take.participant is None:
            continue
        key = (take.origin, take.booth, take.participant)
        if key not in latest or take.time - latest[key].takes[-1].time > LONGEST_PAUSE:
            latest[key] = Participant(take.participant, [])
        latest[key].takes.append(take)
        by_take[take.id] = latest[key]
    return by_take


def read_period(logs: Logs, period: Period) -> tuple[list[Result], dict[str, Participant]]:
    """Return a period's results, and participants whose takes the period's ends do not cut."""
    around = logs.results(period.widened())
    return [result for result in around if period.holds(result.day)], find_participants(around)
