"""A period in figures: results by day, retry reasons, drift and downtime."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median

from voxbooth.core.records import REFER, TYPICAL, VERDICTS, Visit
from voxbooth.reports import downtime
from voxbooth.reports.downtime import Outage, find_outages
from voxbooth.reports.findings import FollowUp, follow_up
from voxbooth.store.period import Period
from voxbooth.store.queries import Entry, Index, Run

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
    follow_up: FollowUp | None
    """None until a finding has been entered."""


class _Gathered:
    """What is kept of the visits as they stream by. The dictionaries are by booth."""

    def __init__(self) -> None:
        self.days: dict[str, dict[date, Tally]] = defaultdict(lambda: defaultdict(Tally))
        self.models: dict[str, list[tuple[date, str]]] = defaultdict(list)
        self.latest: deque[Entry] = deque(maxlen=LATEST_SHOWN)
        self.unsynchronised = 0

    def noting(self, visits: Iterable[Entry]) -> Iterator[Entry]:
        for visit in visits:
            day, models = visit.day, self.models[visit.booth]
            tally = self.days[visit.booth][day]
            tally.verdicts[visit.verdict] += 1
            if visit.score is not None and visit.verdict in (TYPICAL, REFER):
                tally.scores.append(visit.score)
                tally.threshold = visit.threshold
            if not models or models[-1][1] != visit.model:
                models.append((day, visit.model))
            self.latest.append(visit)
            self.unsynchronised += visit.clock_synced == 0
            yield visit


def summarise(index: Index, period: Period, now: datetime | None = None) -> Summary:
    """Sum up a period. Give `now` if the booth is running."""
    gathered = _Gathered()
    visits = gathered.noting(index.entries(period))
    followed = follow_up(visits) if index.has_findings else None
    deque(visits, maxlen=0)
    for name, time_s, floor_dbfs in index.noise_floors(period):
        tally = gathered.days[name][date.fromtimestamp(time_s)]
        tally.noise_floors_dbfs += [] if floor_dbfs is None else [floor_dbfs]
    runs = defaultdict(list)
    for run in index.runs():
        runs[run.booth].append(run)
    booths = [_booth_history(index, runs[name], gathered, period, now) for name in sorted(runs)]
    reasons = Counter(index.reasons(period))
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
        unsynchronised=gathered.unsynchronised,
        takes=reasons.total(),
        latest=[index.visit(entry) for entry in reversed(gathered.latest)],
        follow_up=followed,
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
    index: Index, runs: Sequence[Run], gathered: _Gathered, period: Period, now: datetime | None
) -> BoothHistory:
    name, near = runs[0].booth, _runs_around(runs, period)
    events = [event for run in near for event in index.events_of(run, downtime.EVENTS)]
    ends = {run.name: datetime.fromtimestamp(run.last_s).astimezone() for run in (*near, runs[-1])}
    outages = [
        outage
        for outage in find_outages(events, ends, now)
        if outage.start.date() <= (period.last or date.max)
        and (outage.ongoing or outage.end.date() >= (period.first or date.min))
    ]
    days = gathered.days[name]
    for outage in outages:
        for day, down_s in outage.seconds_by_day():
            if period.holds(day):
                days[day].down_s += down_s
    return BoothHistory(name, ends[runs[-1].name], dict(days), gathered.models[name], outages)


def _runs_around(runs: Sequence[Run], period: Period) -> list[Run]:
    """Return the runs during a period and the one on each side, between which an outage may lie."""
    start_s, end_s = period.bounds_s
    before = [run for run in runs if run.last_s < start_s]
    later = runs[len(before) :]
    during = [run for run in later if run.first_s < end_s]
    return [*before[-1:], *during, *[run for run in later if run.first_s >= end_s][:1]]
