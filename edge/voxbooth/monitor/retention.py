"""The thread that deletes results at their time, whether or not the log can be written."""

import threading
import time
from datetime import UTC, datetime, timedelta

from voxbooth.core.errors import VoxboothError
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.monitor.booth import RunningBooth
from voxbooth.monitor.corrections import clear
from voxbooth.outputs.mqtt.bookmark import PUBLISHED, Bookmark
from voxbooth.store.ages import Ages, Dated
from voxbooth.store.appender import LogAppender
from voxbooth.store.editing import holding
from voxbooth.store.files import delete
from voxbooth.store.kept import expire_recordings
from voxbooth.store.layout import INDEX_FILE, format_time, version_of
from voxbooth.store.reader import LogReader
from voxbooth.system.wall_clock import clock_synced

LOOK_EVERY_S = 2.0
EXPIRE_EVERY_S = 1800.0
EXPIRE_EVERY_S_IN_A_FAULT = 60.0
# A board's network, and so its time, comes some while after it boots.
CLOCK_GRACE_S = 300.0
LONGEST_WARNING = timedelta(days=7)
CLOSING_S = 5.0


class Retention:
    def __init__(self, store: LogAppender, booth: RunningBooth) -> None:
        self._store = store
        self._booth = booth
        self._log = LogReader(store.folder)
        self._ages = Ages(self._log)
        self._may_have_orphans = True
        self._closing = threading.Event()
        self.thread = threading.Thread(target=self._run, name="retention", daemon=True)

    def close(self) -> None:
        self._closing.set()
        self.thread.join(CLOSING_S)

    def apply(self, now: datetime) -> None:
        booth, days = self._booth, self._store.limits.retention_days
        problem, of_recordings = None, self._expire_recordings(now)
        if days is None:
            booth.recover("unsent")
        elif clock_synced():
            try:
                self._expire(now, timedelta(days))
            except (OSError, VoxboothError) as error:
                problem = f"Old results cannot be deleted: {error}"
        elif time.monotonic() > CLOCK_GRACE_S:
            problem = (
                f"Results are not being deleted after {days} days, because the clock cannot be "
                "trusted. Connect a network, or fit a clock module and set it."
            )
        booth.report("retention", problem or of_recordings)

    def _expire_recordings(self, now: datetime) -> str | None:
        """Return what is wrong. They go by any clock, since keeping a voice too long is worse."""
        limits, log_days = self._booth.settings.recordings, self._store.limits.retention_days
        days = min(limits.retention_days, log_days or limits.retention_days)
        try:
            has_any = expire_recordings(self._log.folder, days, limits.max_mb, now)
        except (OSError, VoxboothError) as error:
            return f"Old recordings cannot be deleted: {error}"
        if has_any and not clock_synced() and time.monotonic() > CLOCK_GRACE_S:
            return (
                f"Recordings may stay longer than {days} days, because the clock cannot be "
                "trusted. Connect a network, or fit a clock module and set it."
            )
        return None

    def _run(self) -> None:
        booth, applied_to, applied_s = self._booth, None, 0.0
        while True:
            days = self._store.limits.retention_days
            clock = days and (clock_synced(), time.monotonic() > CLOCK_GRACE_S)
            state = (
                days,
                clock,
                booth.settings.recordings,
                booth.stands("log"),
                booth.stands("mqtt"),
            )
            is_urgent = any(map(booth.stands, ("log", "retention", "unsent")))
            pause_s = EXPIRE_EVERY_S_IN_A_FAULT if is_urgent else EXPIRE_EVERY_S
            if state != applied_to or time.monotonic() - applied_s >= pause_s:
                applied_to, applied_s = state, time.monotonic()
                self.apply(datetime.now(UTC))
            if self._closing.wait(LOOK_EVERY_S):
                break
        if booth.stands("log"):
            self.apply(datetime.now(UTC))  # Held results are about to have their last chance.

    def _expire(self, now: datetime, kept: timedelta) -> None:
        self._store.claim()
        cutoff = format_time((now - kept).timestamp())
        soon = format_time((now - kept + min(kept / 2, LONGEST_WARNING)).timestamp())
        files = [file for file in self._ages.survey(now) if file.time < soon]
        bookmark = self._bookmark() if files else None
        failure: Exception | None = self._ages.unreadable
        # After a long time switched off, the broker gets its chance first, unless room is needed.
        may_lose = self._booth.stands("unsent") or self._booth.stands("log")
        waiting = lost = 0
        for file in files:
            is_due, unsent = self._inspect(file, cutoff, bookmark)
            is_due &= may_lose or not unsent
            try:
                if is_due:
                    self._may_have_orphans = True
                    with holding(self._log.folder):  # A command may be reading that file.
                        delete(file.path)
            except OSError as error:
                is_due, failure = False, error
            lost += unsent * is_due
            waiting += unsent * (not is_due)
        self._tell(waiting, lost, kept.days)
        if self._may_have_orphans:
            self._clear()
            self._may_have_orphans = False
        if failure:
            raise failure

    def _clear(self) -> None:
        """Take the deleted results out of the index, and their corrections out of the log."""
        log = self._log
        if version_of(log.folder / INDEX_FILE) or log.files(Amendment) or log.files(Examination):
            clear(log.folder, "--expired")

    def _bookmark(self) -> Bookmark | None:
        if self._booth.settings.mqtt.host is None:
            return None
        bookmark = Bookmark(self._booth.state_dir)
        bookmark.carry_over(self._log)
        return bookmark

    def _inspect(self, file: Dated, cutoff: str, bookmark: Bookmark | None) -> tuple[bool, int]:
        """Return whether all of a file's records have expired, and how many the broker lacks."""
        sent = bookmark.sent(file.kind) if bookmark and file.kind in PUBLISHED else None
        if sent and file.path in sent.whole_files(self._log.files(file.kind)):
            sent = None
        is_due, unsent = file.time < cutoff, 0
        if is_due or sent:
            for record in self._log.records_in(file.path, file.kind):
                is_due &= not (record.clock_synced and record.time >= cutoff)
                unsent += sent is not None and not sent.has(record)
        return is_due, unsent

    def _tell(self, waiting: int, lost: int, days: int) -> None:
        booth = self._booth
        warning = (
            f"The MQTT broker lacks {waiting} takes and visits that will soon be deleted, at the "
            f"age of {days} days. Bring it back, export them, or raise retention_days."
        )
        booth.report("unsent", warning if waiting else None)
        if lost:
            booth.count("unsent_deleted", lost)
            booth.event(
                "unsent",
                f"{lost} takes and visits were deleted at the age of {days} days, before the MQTT "
                "broker had them.",
                counters={"unsent_deleted": lost},
            )
