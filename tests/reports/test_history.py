from datetime import UTC, date, datetime

from tests.support.made_up_log import MadeUpLog
from voxbooth.reports.downtime import CRASHED, STOPPED
from voxbooth.reports.history import summarise
from voxbooth.store.opening import open_index
from voxbooth.store.period import Period

EVERYTHING = Period()


def summary_of(log, period=EVERYTHING, now=None):
    with open_index([log.folder, log.folder]) as index:
        return summarise(index, period, now)


def outages(log, **options):
    found = summary_of(log, **options).booths[0].outages
    return [(f"{each.start:%d %H:%M}", each.duration_s / 60, each.cause) for each in found]


def test_days_count_verdicts_and_take_medians(log):
    for score in (0.1, 0.2, 0.9):
        log.take("2026-03-01 09:00", score)
    for reason in ("noisy", "too_short", "too_short"):
        log.take("2026-03-02 09:00", reason=reason)
    for floor_dbfs in (-70.0, -60.0, -20.0, None):
        log.event("2026-03-02 10:00", "heartbeat", noise_floor_dbfs=floor_dbfs)
    summary = summary_of(log)
    first, second = summary.days.values()
    assert (first.verdicts, first.score) == ({"typical": 2, "refer": 1}, 0.2)
    assert (second.visits, second.score, second.noise_floor_dbfs) == (3, None, -60)
    assert summary.total.referred_share == 1 / 3
    assert summary.reasons == [("too_short", 2), ("noisy", 1)]


def test_research_verdicts_stay_out_of_the_score_drift(log):
    log.take("2026-03-01", 0.9, verdict="paralysis")
    summary = summary_of(log)
    assert (summary.other_verdicts, summary.total.score) == (1, None)


def test_stops_crashes_and_deafness_are_downtime(log):
    log.event("2026-03-01 08:00", "start")
    log.event("2026-03-01 09:00", "fault", fault="muted", message="Muted")
    log.event("2026-03-01 09:10", "fault", fault="microphone")
    log.event("2026-03-01 09:11", "recovery", fault="muted")
    log.event("2026-03-01 09:30", "recovery", fault="microphone")
    log.event("2026-03-01 09:40", "fault", fault="log")
    log.event("2026-03-01 10:00", "stop")
    log.event("2026-03-01 10:05", "start")
    log.take("2026-03-01 23:00")
    log.event("2026-03-02 02:00", "start")
    assert outages(log) == [
        ("01 09:00", 30, "Muted"),
        ("01 10:00", 5, STOPPED),
        ("01 23:00", 180, CRASHED),
    ]
    days = summary_of(log).days.values()
    assert [(day.fault_s / 60, day.off_s / 60) for day in days] == [(30, 65), (0, 120)]


def test_an_outage_that_began_before_the_period_counts_within_it(log):
    log.event("2026-02-01 08:00", "start")
    log.event("2026-02-01 09:00", "fault", fault="microphone")
    summary = summary_of(log, Period(date(2026, 3, 1)), datetime(2026, 3, 2, 6, tzinfo=UTC))
    assert summary.total.fault_s == 30 * 3600
    assert summary.booths[0].outages[0].ongoing


def test_a_boot_with_a_stale_clock_does_not_hide_the_outage(log):
    log.event("2026-03-01 08:00", "start")
    log.event("2026-03-01 18:00", "stop")
    log.event("2026-03-01 18:00:10", "start", clock_synced=False, uptime_s=0.0)
    log.event("2026-03-02 09:00", "heartbeat", uptime_s=3600.0)
    assert outages(log) == [("01 18:00", 14 * 60, STOPPED)]


def test_a_clock_in_1970_is_no_outage_of_decades(log):
    log.event("1970-01-01 00:00", "start", clock_synced=False)
    log.event("2026-03-01 08:00", "start")
    assert outages(log) == []


def test_a_day_with_no_records_is_still_a_day(log):
    for day in ("1970-01-01", "2026-03-02", "2026-03-05"):
        log.take(day)
    march = summary_of(log, Period(date(2026, 3, 1), date(2026, 3, 6)))
    assert [tally.visits for tally in march.days.values()] == [0, 1, 0, 0, 1, 0]
    assert list(march.booths[0].days) == list(march.days)
    assert len(summary_of(log).days) == 5


def test_namesake_booths_stay_two_and_hide_no_downtime(tmp_path):
    hall, annex = (MadeUpLog(tmp_path / name, "raspberrypi") for name in ("hall", "annex"))
    for day, event in ((1, "start"), (2, "stop"), (5, "start")):
        hall.event(f"2026-03-0{day}", event)
    annex.event("2026-03-01", "start")
    annex.event("2026-03-06", "heartbeat")
    with open_index([hall.folder, annex.folder, hall.folder]) as index:
        summary = summarise(index, EVERYTHING)
    down_days = {booth.name: booth.total.off_s / 86_400 for booth in summary.booths}
    assert down_days == {"raspberrypi (annex)": 0, "raspberrypi": 3}
