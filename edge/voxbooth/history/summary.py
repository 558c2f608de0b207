"""A period in figures: results by day, retry reasons, drift and downtime."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from statistics import median

from voxbooth.core.records import REFER, RETRY, TYPICAL
from voxbooth.history.downtime import Outage, find_outages
from voxbooth.history.logs import Event, Period, Result


@dataclass
class Tally:
    """The figures of a day, a booth or everything."""

    verdicts: Counter[str] = field(default_factory=Counter)
    scores: list[float] = field(default_factory=list)
    noise_floors_dbfs: list[float] = field(default_factory=list)
    down_s: float = 0.0
    threshold: float | None = None
    """The last one in use. Only a booth's own days have it."""

    @property
    def takes(self) -> int:
        return self.verdicts.total()

    @property
    def referred_share(self) -> float | None:
        answered = self.verdicts[TYPICAL] + self.verdicts[REFER]
        return self.verdicts[REFER] / answered if answered else None

    @property
    def score(self) -> float | None:
        return median(self.scores) if self.scores else None

    @property
    def noise_floor_dbfs(self) -> float | None:
        return median(self.noise_floors_dbfs) if self.noise_floors_dbfs else None


@dataclass
class BoothHistory:
    name: str
    last_record: datetime
    days: dict[date, Tally]
    """Oldest first."""
    models: list[tuple[date, str]]
    """The first day of each model. Scores may step where it changes."""
    outages: list[Outage]

    @property
    def total(self) -> Tally:
        return combine(self.days.values())


@dataclass
class Summary:
    booths: list[BoothHistory]
    days: dict[date, Tally]
    total: Tally
    reasons: list[tuple[str, int]]
    """Commonest first."""
    other_verdicts: int
    """Those of research models, which are neither `typical` nor `refer`."""
    unsynchronised: int


def summarise(
    results: Sequence[Result], events: Iterable[Event], period: Period, now: datetime | None = None
) -> Summary:
    """Sum up a period's results, given oldest first. Give `now` if the booth is running."""
    records: dict[str, tuple[list[Result], list[Event]]] = defaultdict(lambda: ([], []))
    for result in results:
        records[result.booth][0].append(result)
    for event in events:
        records[event.booth][1].append(event)
    booths = [_booth_history(name, *records[name], period, now) for name in sorted(records)]
    days = {
        day: combine(booth.days[day] for booth in booths if day in booth.days)
        for day in sorted({day for booth in booths for day in booth.days})
    }
    reasons = Counter(result.reason or "unknown" for result in results if result.verdict == RETRY)
    return Summary(
        booths=booths,
        days=days,
        total=combine(days.values()),
        reasons=reasons.most_common(),
        other_verdicts=sum(result.verdict not in (TYPICAL, REFER, RETRY) for result in results),
        unsynchronised=sum(result.clock_synced is False for result in results),
    )


def combine(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.verdicts += tally.verdicts
        total.scores += tally.scores
        total.noise_floors_dbfs += tally.noise_floors_dbfs
        total.down_s += tally.down_s
    return total


def _booth_history(
    name: str, results: list[Result], events: list[Event], period: Period, now: datetime | None
) -> BoothHistory:
    days: dict[date, Tally] = defaultdict(Tally)
    models: list[tuple[date, str]] = []
    for result in results:
        day = result.day
        days[day].verdicts[result.verdict] += 1
        if result.score is not None and result.verdict in (TYPICAL, REFER):
            days[day].scores.append(result.score)
            days[day].threshold = result.threshold
        if not models or models[-1][1] != result.model:
            models.append((day, result.model))
    for event in events:
        if event.event == "heartbeat" and period.holds(event.day):
            floors = [] if event.noise_floor_dbfs is None else [event.noise_floor_dbfs]
            days[event.day].noise_floors_dbfs += floors
    outages = [
        outage
        for outage in find_outages(events, results, now)
        if outage.start.date() <= (period.last or date.max)
        and (outage.ongoing or outage.end.date() >= (period.first or date.min))
    ]
    for outage in outages:
        for day, down_s in outage.seconds_by_day():
            if period.holds(day):
                days[day].down_s += down_s
    last_record = max(record.time for record in [*results[-1:], *events])
    return BoothHistory(name, last_record, dict(sorted(days.items())), models, outages)
