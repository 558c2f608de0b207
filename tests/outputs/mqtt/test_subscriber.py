"""`voxbooth collect --mqtt`, with real publishers and a real broker."""

import errno
import os
from importlib.metadata import version

from tests.support.made_up_log import MODEL, phonation, sentence
from tests.support.mqtt_ends import collecting_into, publishing
from tests.support.running_monitor import until
from tests.support.staff import bytes_in, staff, visits_in
from voxbooth.reports.booths import find_booths
from voxbooth.store import collecting
from voxbooth.store.opening import open_index


def booths_of(hub):
    with open_index([hub], may_be_empty=True) as index:
        return find_booths(index)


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
            patch.setattr(collecting.files, "put", refuse)
            log.take("2026-03-01")
            until(lambda: any("No space left" in each for each in told))
        until(lambda: visits_in(hub) == visits_in(log.folder))
