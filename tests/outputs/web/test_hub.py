"""`voxbooth serve`, as the lead of a programme uses it."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.made_up_log import MadeUpLog
from tests.support.rigs import need_module
from tests.support.running_monitor import VOXBOOTH, private_env
from tests.support.staff import staff
from tests.support.web_client import ask


@pytest.fixture
def link(tmp_path):
    (tmp_path / "hub").mkdir()
    command = [*VOXBOOTH, "serve", "--log-dir", tmp_path / "hub", "--listen", "0"]
    with subprocess.Popen(command, env=private_env(tmp_path), stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().split()[-1]
        server.terminate()
        assert server.wait() == 0


def test_a_hub_serves_the_programme_and_its_booths_to_staff_alone(link, tmp_path, open_page):
    expect, page = need_module("playwright.sync_api").expect, open_page(link)
    port = int(link.split(":")[2].split("/")[0])
    for path in ("/programme", "/booths", "/summary", "/roster.json", "/visits.csv"):
        assert ask(port, path).status == 401
    for content, told in (
        (b"name\nAnna\n", "headed code"),
        (b"Code;School\nT1;<b>\nT2;<b>\n", "2 codes"),
    ):
        file = {"name": "staff.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("The roster's file").set_input_files(file)
        page.get_by_role("button", name="Load").click()
        expect(page.locator("#told")).to_contain_text(told)

    log = MadeUpLog(tmp_path / "stick")
    yesterday = datetime.now(UTC).replace(tzinfo=None) - timedelta(1)
    log.event(yesterday, "model", model="abcdef12" * 8, calibration="cafe0123")
    log.event(yesterday, "heartbeat", faults={"muted": "It is muted.", "log": "It is full."})
    log.event(yesterday, "recovery", fault="log")
    log.take(yesterday, 0.9, participant="T1")
    staff(tmp_path / "hub", "collect", log.folder)
    page.reload()
    assert page.locator("#totals dd").all_inner_texts() == ["2", "1", "1", "1", "0", "1", "0"]
    assert page.locator("#due td").all_inner_texts()[:2] == ["T2", "<b>"]
    page.get_by_role("link", name="Enter the finding of T1").click()
    page.get_by_role("button", name="Healthy").click()
    expect(page.locator("#told")).to_contain_text("now has the finding")
    page.get_by_role("link", name="Programme").click()
    expect(page.locator("#without-finding h2")).to_contain_text(": 0")
    page.get_by_role("link", name="Booths").click()
    for shown in ("hall", "abcdef12", "cafe0123", "muted: It is muted."):
        expect(page.locator("#booths tbody")).to_contain_text(shown)
    expect(page.locator("#booths")).not_to_contain_text("It is full")
