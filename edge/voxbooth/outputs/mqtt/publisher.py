"""Follows the log from a bookmark, which moves only when the broker has acknowledged."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import msgspec

from voxbooth.core.records import Record, Stamped, Visit, Window, to_json
from voxbooth.outputs.base import Booth
from voxbooth.outputs.mqtt import messages
from voxbooth.outputs.mqtt.bookmark import PUBLISHED, Bookmark
from voxbooth.outputs.mqtt.link import Link, Message, find_broker
from voxbooth.store.amendments import Amendments, AmendmentWatch
from voxbooth.store.follower import Follower
from voxbooth.store.layout import KINDS, RESULT_TYPES
from voxbooth.store.reader import LogError, LogReader

BATCH = 20
MAX_UNLOGGED = 2000
POLL_S = 1.0
LONGEST_RETRY_S = 15.0
CLOSING_S = 2.5
FRESH_S = 30.0
"""Home Assistant's automations act on a visit as if the visitor were still in the booth."""
_encode = msgspec.json.encode


class Publisher:
    def __init__(self, booth: Booth) -> None:
        self._booth = booth
        self._broker = find_broker(booth.settings.mqtt, booth.config_path)
        self._topics = messages.Topics(booth.settings.mqtt.topic_prefix, booth.snapshot.booth)
        self._log = LogReader(booth.log_dir) if booth.log_dir else None
        self._bookmark = Bookmark(booth.state_dir)
        self._amendments = AmendmentWatch(self._log) if self._log else None
        self._followers: list[Follower[Any]] = [
            Follower(self._log, kind, self._bookmark.sent(kind)) for kind in PUBLISHED if self._log
        ]
        # While the disk fails, the broker may be the only place that a result can reach.
        self._unlogged: deque[Stamped] = deque()
        self._ended: deque[tuple[float, Visit]] = deque(maxlen=BATCH)
        """Visits that Home Assistant has yet to be told of, each with its monotonic time."""
        self._retry_s = 0.0
        self._news = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt publisher", daemon=True)
        self._thread.start()

    def send(self, record: Record) -> None:
        has_room = len(self._unlogged) < MAX_UNLOGGED
        if type(record) in RESULT_TYPES and not getattr(record, "saved", None) and has_room:
            self._unlogged.append(record)
        if isinstance(record, Visit) and self._booth.settings.mqtt.home_assistant:
            self._ended.append((time.monotonic(), record))
        if not isinstance(record, Window):
            for follower in self._followers:
                follower.expect_more()
            self._news.set()

    def close(self) -> None:
        """Give the broker a moment. Whatever it misses is sent by the next run."""
        self._closing.set()
        self._news.set()
        self._thread.join(CLOSING_S)

    def _run(self) -> None:
        offline = Message(self._topics.of("status"), b"offline", retain=True)
        while not self._closing.wait(self._retry_s):
            link = Link(self._broker, will=offline)
            try:
                if self._log and self._bookmark.carry_over(self._log):
                    self._bookmark.save()
                link.open()
                self._stay(link)
                link.publish([offline])
                link.leave()
            except (OSError, ValueError, LogError) as error:  # ValueError: an impossible host.
                self._retry_s = min(max(0.5, 2 * self._retry_s), LONGEST_RETRY_S)
                if not self._closing.is_set():
                    self._booth.fault("mqtt", self._explain(error))
            finally:
                link.drop()

    def _stay(self, link: Link) -> None:
        if self._booth.settings.mqtt.home_assistant:
            entities = messages.discovery(self._booth.snapshot.booth, self._topics)
            link.publish(Message(topic, _encode(body), True) for topic, body in entities.items())
        told, told_s = None, 0.0
        while True:
            closing = self._closing.is_set()
            health = messages.health(self._booth.snapshot)
            state = (health.hearing, health.faults.keys(), health.model, health.calibration)
            if state != told or time.monotonic() - told_s >= messages.HEALTH_S:
                # "online" is repeated because the will of an earlier connection may come late.
                online = Message(self._topics.of("status"), b"online", retain=True)
                link.publish([Message(self._topics.of("health"), _encode(health), True), online])
                told, told_s = state, time.monotonic()
            self._tell_of_ended(link)
            if self._publish_batch(link):
                continue
            self._booth.recover("mqtt")
            self._retry_s = 0.0
            if closing:
                return
            self._news.wait(POLL_S)
            self._news.clear()
            link.tend()

    def _tell_of_ended(self, link: Link) -> None:
        """Tell of each visit at most once, and of none that is old."""
        while self._ended:
            ended_s, visit = self._ended.popleft()
            if time.monotonic() - ended_s < FRESH_S:
                link.publish([Message(self._topics.of("ended"), _encode(messages.ended(visit)))])

    def _publish_batch(self, link: Link) -> bool:
        """Send the next few results, and return whether there were any."""
        if self._unlogged:
            link.publish(self._messages([self._unlogged[0]], self._booth.recent.amendments))
            self._unlogged.popleft()
            return True
        # Visits are read first and sent last, so that their takes are in the log and go first.
        batches = [(follower, follower.peek(BATCH)) for follower in reversed(self._followers)]
        for follower, batch in reversed(batches):
            if batch and self._amendments:
                link.publish(self._messages(batch, self._amendments.current()))
                follower.mark(batch)
                self._bookmark.save()
                return True
        if any([follower.tidy() for follower in self._followers]):  # noqa: C419  Each must tidy.
            self._bookmark.save()
        return False

    def _messages(self, records: Iterable[Stamped], amendments: Amendments) -> list[Message]:
        """A void visit is sent, and then its amendment, since staff may yet restore it."""
        return [
            Message(self._topics.of(KINDS[type(record)]), to_json(record))
            for record in amendments.applied(records, keep_void=True)
        ]

    def _explain(self, error: Exception) -> str:
        if isinstance(error, LogError):
            return f"MQTT cannot follow the log. {error}"
        cause = getattr(error, "strerror", None) or error
        return (
            f"Cannot publish to the MQTT broker {self._broker.host}:{self._broker.port}: {cause}. "
            "Check the broker and the [mqtt] settings. Logged results are sent when it is back."
        )
