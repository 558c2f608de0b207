"""`voxbooth collect --mqtt`, with real publishers and a real broker."""

import errno
import os
import threading
from contextlib import contextmanager
from importlib.metadata import version

import pytest

from tests.support.made_up_log import MODEL, MadeUpLog, phonation, sentence
from tests.support.running_monitor import until
from tests.support.staff import bytes_in, staff, visits_in
from tests.support.staged_booth import staged_booth
from voxbooth.outputs.mqtt import open_output, publisher, subscriber
from voxbooth.reports.booths import find_booths
from voxbooth.settings.outputs import MqttSettings
from voxbooth.settings.schema import Settings
from voxbooth.store import collecting
from voxbooth.store.opening import open_index


@pytest.fixture
def mqtt(broker, monkeypatch):
    monkeypatch.setattr(subscriber, "GATHER_S", 0.05)
    monkeypatch.setattr(publisher, "POLL_S", 0.05)
    broker.start()
    return MqttSettings(host="127.0.0.1", port=broker.port)


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "hub").mkdir()
    return tmp_path / "hub"


@contextmanager
def collecting_into(hub, mqtt):
    told, closing = [], threading.Event()
    running = subscriber.Subscriber(hub, Settings(mqtt=mqtt), None, told.append)
    thread = threading.Thread(target=running.run, args=[closing])
    thread.start()
    try:
        until(lambda: told)
        yield told
    finally:
        closing.set()
        thread.join()


@contextmanager
def publishing(folder, name, mqtt):
    log = MadeUpLog(folder / name / "log", name)
    booth = staged_booth(folder / name, booth=name, mqtt=mqtt)
    output = open_output(booth)
    try:
        yield log, booth
    finally:
        output.close()


def booths_of(hub):
    with open_index([hub], may_be_empty=True) as index:
        return {booth.name: booth.contact for booth in find_booths(index)}


def test_a_hub_misses_nothing_while_it_is_away_and_obeys_an_erasure(hub, mqtt, broker, tmp_path):
    with publishing(tmp_path, "Hall 2", mqtt) as (log, booth):
        with collecting_into(hub, mqtt):
            log.visit("2026-03-01", phonation(participant="GONE"), sentence())
            until(lambda: visits_in(hub))
        log.take("2026-03-02", participant="KEPT")
        staff(log.folder, "erase", "GONE", "--yes")
        until(lambda: broker.payloads("amendment"))
        with collecting_into(hub, mqtt):
            until(lambda: visits_in(hub) == visits_in(log.folder))
            booth.fault("muted", "It is muted.")
            until(lambda: booths_of(hub)["Hall 2"].faults)
    assert b"GONE" not in bytes_in(hub)
    contact = booths_of(hub)["Hall 2"]
    assert (contact.version, contact.model) == (version("voxbooth"), MODEL)
    assert contact.free_bytes > 0
    assert "new visits: 0, corrections and findings: 0, records in all: 0." in staff(
        hub, "collect", log.folder
    )
    with collecting_into(hub, mqtt):
        until(lambda: not booths_of(hub)["Hall 2"].is_running)


def test_what_a_full_disk_refuses_is_sent_again(hub, mqtt, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with collecting_into(hub, mqtt) as told, publishing(tmp_path, "hall", mqtt) as (log, _):
        with monkeypatch.context() as patch:
            patch.setattr(collecting, "put", refuse)
            log.take("2026-03-01")
            until(lambda: any("No space left" in each for each in told))
        assert until(lambda: visits_in(hub)) == visits_in(log.folder)
