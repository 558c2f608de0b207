"""A period in figures: results by day, retry reasons, drift and downtime."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median

from voxbooth.core.records import REFER, TYPICAL, VERDICTS, Event, Visit
from voxbooth.reports.downtime import Outage, find_outages
from voxbooth.reports.logs import Logs, Period

LATEST_SHOWN = 10
# A longer gap is a clock that was in 1970, or a period that was typed with no end in mind.
_LONGEST_GAP = timedelta(days=366)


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
    def visits(self) -> int:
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
    """Oldest first, with those on which nothing was logged."""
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
    takes: int
    latest: list[Visit]
    """Newest first."""


@dataclass
class _Gathered:
    """What is kept of one booth's records as they stream by."""

    days: dict[date, Tally] = field(default_factory=lambda: defaultdict(Tally))
    models: list[tuple[date, str]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    last_results: dict[str, datetime] = field(default_factory=dict)

    def add(self, visit: Visit) -> None:
        moment = self.last_results[visit.run] = visit.moment
        tally = self.days[moment.date()]
        tally.verdicts[visit.verdict] += 1
        if visit.score is not None and visit.verdict in (TYPICAL, REFER):
            tally.scores.append(visit.score)
            tally.threshold = visit.threshold
        if not self.models or self.models[-1][1] != visit.model:
            self.models.append((moment.date(), visit.model))


def summarise(logs: Logs, period: Period, now: datetime | None = None) -> Summary:
    """Sum up a period. Give `now` if the booth is running."""
    gathered: dict[str, _Gathered] = defaultdict(_Gathered)
    latest: deque[Visit] = deque(maxlen=LATEST_SHOWN)
    unsynchronised, reasons = 0, Counter[str | None]()
    for visit in logs.visits(period):
        gathered[visit.booth].add(visit)
        latest.append(visit)
        unsynchronised += visit.clock_synced is False
    for take in logs.takes(period):
        reasons[take.reason] += 1
        last_results, moment = gathered[take.booth].last_results, take.moment
        last_results[take.run] = max(moment, last_results.get(take.run, moment))
    for event in logs.events():
        gathered[event.booth].events.append(event)
    booths = [_booth_history(name, gathered[name], period, now) for name in sorted(gathered)]
    every_day = _every_day({day for booth in booths for day in booth.days}, period, now)
    for booth in booths:
        if booth.days:
            booth.days = {day: booth.days.get(day) or Tally() for day in every_day}
    days = {day: combine(booth.days[day] for booth in booths if booth.days) for day in every_day}
    total = combine(days.values())
    return Summary(
        booths=booths,
        days=days,
        total=total,
        reasons=[(reason, count) for reason, count in reasons.most_common() if reason],
        other_verdicts=sum(n for verdict, n in total.verdicts.items() if verdict not in VERDICTS),
        unsynchronised=unsynchronised,
        takes=reasons.total(),
        latest=list(reversed(latest)),
    )


def _every_day(logged: set[date], period: Period, now: datetime | None) -> list[date]:
    """Return the days that have records, and those of the period between and around them."""
    if not logged:
        return []
    ends = {min(end, date.today()) for end in (*period, now and now.date()) if end}
    days = set(logged)
    for first, last in pairwise(sorted(logged | ends)):
        if last - first <= _LONGEST_GAP:
            days |= {first + timedelta(days=n) for n in range((last - first).days + 1)}
    return sorted(filter(period.holds, days))


def combine(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.verdicts += tally.verdicts
        total.scores += tally.scores
        total.noise_floors_dbfs += tally.noise_floors_dbfs
        total.down_s += tally.down_s
    return total


def _booth_history(
    name: str, gathered: _Gathered, period: Period, now: datetime | None
) -> BoothHistory:
    days, events = gathered.days, gathered.events
    for event in events:
        if event.event == "heartbeat" and period.holds(day := event.moment.date()):
            floor = event.noise_floor_dbfs
            days[day].noise_floors_dbfs += [floor] if isinstance(floor, float) else []
    outages = [
        outage
        for outage in find_outages(events, gathered.last_results, now)
        if outage.start.date() <= (period.last or date.max)
        and (outage.ongoing or outage.end.date() >= (period.first or date.min))
    ]
    for outage in outages:
        for day, down_s in outage.seconds_by_day():
            if period.holds(day):
                days[day].down_s += down_s
    last_record = max([*gathered.last_results.values(), *(event.moment for event in events)])
    return BoothHistory(name, last_record, dict(days), gathered.models, outages)
