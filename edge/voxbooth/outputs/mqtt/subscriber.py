"""A hub's subscription to every booth's records and health.

The broker keeps the session while the hub is away. A record is acknowledged only once it is on the
hub's disk, so whatever a kill or a full disk interrupts is sent again.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from voxbooth.core.errors import VoxboothError
from voxbooth.outputs.mqtt.bookmark import PUBLISHED
from voxbooth.outputs.mqtt.link import KEEPALIVE_S, find_broker, make_client
from voxbooth.settings.schema import Settings
from voxbooth.store.collecting import COLLECTED, Collector
from voxbooth.store.contacts import Contact, read_contacts, store_contacts
from voxbooth.store.editing import explained, holding, put
from voxbooth.store.layout import KINDS, format_time
from voxbooth.store.opening import open_index
from voxbooth.store.reader import LogError, LogReader
from voxbooth.store.writing import changing

SESSION_FILE = ".mqtt-session"
GATHER_S = 0.5
CONTACTS_EVERY_S = 10.0
EXPIRE_EVERY_S = 3600.0
LONGEST_RETRY_S = 15.0
_FOR_EVER = 0xFFFFFFFF
_KINDS = {KINDS[kind]: kind for kind in PUBLISHED}


class Subscriber:
    def __init__(
        self,
        folder: Path,
        settings: Settings,
        config_path: Path | None,
        tell: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._settings = settings
        self._tell = tell
        self._broker = find_broker(settings.mqtt, config_path)
        self._session = _session_name(LogReader(folder))
        self._contacts = read_contacts(folder)
        self._waiting: list[MQTTMessage] = []
        self._refusal: str | None = None
        self._problem: str | None = None
        self._contacts_due_s = self._expiry_due_s = self._retry_s = 0.0
        self._has_news = False

    def run(self, closing: threading.Event) -> None:
        """Collect until `closing` is set, whatever becomes of the broker or the disk meanwhile."""
        while not closing.wait(self._retry_s):
            client = make_client(self._broker, self._session)
            try:
                self._stay(client, closing)
            except (OSError, ValueError, LogError) as error:  # ValueError: an impossible host.
                self._retry_s = min(max(0.5, 2 * self._retry_s), LONGEST_RETRY_S)
                if (problem := self._explain(error)) != self._problem:
                    self._tell(problem)
                self._problem = problem
            finally:
                client.disconnect()

    def _stay(self, client: Client, closing: threading.Event) -> None:
        self._waiting, self._refusal = [], None
        client.manual_ack_set(True)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message = lambda _client, _data, message: self._waiting.append(message)
        lasting = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        lasting.SessionExpiryInterval = _FOR_EVER
        host, port = self._broker[:2]
        client.connect(host, port, KEEPALIVE_S, clean_start=False, properties=lasting)
        while not closing.is_set():
            self._gather(client)
            self._store()
            for message in self._waiting:
                client.ack(message.mid, message.qos)
            self._waiting = []

    def _gather(self, client: Client) -> None:
        """Listen for a moment, so that a backlog costs one write for many records."""
        until_s = time.monotonic() + GATHER_S
        while (left_s := until_s - time.monotonic()) > 0:
            status = client.loop(left_s)
            if self._refusal:
                raise ConnectionError(self._refusal)
            if status != MQTTErrorCode.MQTT_ERR_SUCCESS:
                raise ConnectionError("the connection was lost")

    def _store(self) -> None:
        lines, now_s = defaultdict(list), time.monotonic()
        for message in self._waiting:
            booth, leaf = message.topic.split("/")[-2:]
            if leaf in _KINDS:
                lines[_KINDS[leaf]].append(bytes(message.payload).replace(b"\n", b" "))
            else:
                self._note(unquote(booth), leaf, message)
        tells_of_booths = self._has_news and now_s >= self._contacts_due_s
        if not (lines or tells_of_booths or now_s >= self._expiry_due_s):
            return
        with open_index([self._folder], may_be_empty=True) as index:
            collector = Collector(index, self._settings.log.retention_days)
            for kind in filter(lines.get, COLLECTED):
                collector.add(kind, lines[kind], "A booth's message")
                collector.settle()
            if now_s >= self._expiry_due_s:
                collector.expire()
                self._expiry_due_s = now_s + EXPIRE_EVERY_S
            if tells_of_booths:
                with changing(index, index.logs[0]):
                    store_contacts(index.logs[0], self._contacts)
                self._has_news, self._contacts_due_s = False, now_s + CONTACTS_EVERY_S
        self._retry_s = 0.0
        for remark in collector.remarks():
            self._tell(remark)

    def _note(self, booth: str, leaf: str, message: MQTTMessage) -> None:
        known = contact = self._contacts.get(booth)
        if leaf == "health":
            with suppress(ValueError):
                said = msgspec.json.decode(message.payload, type=Contact)
                # A retained message may be months old. For any other, our own clock is the surer.
                if not message.retain:
                    contact = replace(said, time=format_time(time.time()))
                elif said.time > (known.time if known else ""):
                    contact = replace(said, time=format_time(said.moment.timestamp()))
        elif leaf == "status" and known:
            contact = replace(known, is_running=message.payload == b"online")
        if contact and contact != known:
            self._contacts[booth], self._has_news = contact, True
            if not known or (known.is_running, known.faults) != (
                contact.is_running,
                contact.faults,
            ):
                self._contacts_due_s = 0.0

    def _on_connect(self, client: Client, _data: Any, _flags: Any, why: Any, _limits: Any) -> None:
        if why.is_failure:
            self._refusal = f"it refused the connection ({why})"
        else:
            prefix = self._settings.mqtt.topic_prefix
            client.subscribe([(f"{prefix}/+/{leaf}", 1) for leaf in (*_KINDS, "health", "status")])

    def _on_subscribe(self, _client: Client, _data: Any, _mid: int, whys: Any, _: Any) -> None:
        if refusals := [why for why in whys if why.is_failure]:
            self._refusal = f"it refused the subscription ({refusals[0]})"
        else:
            self._tell(f"Collecting from {self._broker.host}:{self._broker.port}.")
            self._problem = None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, VoxboothError):
            return f"{error} The broker keeps the records until then."
        cause = getattr(error, "strerror", None) or error
        return (
            f"Cannot collect from the MQTT broker {self._broker.host}:{self._broker.port}: "
            f"{cause}. Check the broker and the [mqtt] settings. This keeps trying."
        )


def _session_name(log: LogReader) -> str:
    """Return the name under which the broker keeps this folder's records, wherever it moves."""
    path = log.folder / SESSION_FILE
    with holding(log.folder), explained(log.folder):
        if not path.exists():
            put(log, SESSION_FILE, f"voxbooth-hub-{os.urandom(5).hex()}".encode())
        return path.read_text().strip()
