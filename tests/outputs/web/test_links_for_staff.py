"""What staff see and do about personal links, and about the visits that come through them."""

import asyncio
import csv
import io
import re
import urllib.parse
import urllib.request
import zipfile

import pytest
from click.testing import CliRunner

from tests.support import phones
from tests.support.made_up_log import MadeUpLog, phonation
from tests.support.running_monitor import until, visit
from tests.support.staff import bytes_in, codes_in, lists_in, staff
from voxbooth.cli.main import main
from voxbooth.reports.history import summarise
from voxbooth.store.links import read_links
from voxbooth.store.opening import open_index
from voxbooth.store.period import Period


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with phones.Served(tmp_path_factory.mktemp("hub"), people=5) as running:
        yield running


def page(served, path, **form):
    """Open one of the staff's pages, or send it a form."""
    address, _, token = served.staff_link.partition("/cases#token=")
    body = urllib.parse.urlencode(form).encode() if form else None
    request = urllib.request.Request(address + path, body, {"Authorization": f"Bearer {token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return answer.read()


def test_staff_give_a_link_from_a_case_or_to_a_group_and_withdraw_it(served, tmp_path):
    booth = MadeUpLog(tmp_path / "hall")
    booth.visit("2026-03-01", phonation(0.6, participant="P1"), priority="recheck")
    staff(served.log, "collect", booth.folder)
    assert b"Give a link: P1" in page(served, "/cases")
    (link,) = re.findall(r'ltr">(http.*?)<', page(served, "/links/give", id="P1").decode())
    table = page(served, "/links/give?group=north", **{"as": "table"}).decode()
    links = {row["code"]: row["link"] for row in csv.DictReader(table.splitlines())}
    assert (list(links), links["P1"]) == (["P1", "P2", "P3", "P4"], link)
    with zipfile.ZipFile(io.BytesIO(page(served, "/person.zip?id=P1"))) as held:
        assert b"Your personal link works until" in held.read("read-me-first.html")
    assert b"Links that work: 3" in page(served, "/links/withdraw", id="P1", next="/links")
    assert "P1" not in read_links(served.log)
    trail = lists_in(staff(served.log, "audit"))["Audit trail"]
    about_p1 = [
        row["Did"] for row in trail if (row["What"], row["Whose"]) == ("personal links", "P1")
    ]
    assert about_p1 == ["corrected", "exported"]


def test_erasing_a_code_with_no_visit_and_no_roster_withdraws_its_link_for_good(served, tmp_path):
    options = ["--config", str(served.config), "--log-dir", str(tmp_path)]
    staff(tmp_path, "links", "LONE", "OTHER", *options[:2])
    staff(tmp_path, "erase", "LONE", "--yes")
    assert (list(read_links(tmp_path)), b"LONE" in bytes_in(tmp_path)) == (["OTHER"], False)
    assert "LONE was erased" in CliRunner().invoke(main, ["links", "LONE", *options]).stderr


def test_visits_on_own_devices_are_marked_and_say_nothing_about_a_booth(tmp_path):
    log = MadeUpLog(tmp_path / "log")
    phones_log = MadeUpLog(tmp_path / "phones", "own devices")
    log.visit("2026-03-01", phonation(0.1))
    at_home = phones_log.visit("2026-03-01", phonation(0.9, participant="P1"), own_device=True)
    staff(log.folder, "collect", phones_log.folder)
    with open_index([log.folder]) as index:
        history = summarise(index, Period())
    assert (history.total.visits, history.total.score) == (2, 0.1)
    assert history.booths[-1].total.score == 0.9
    assert "own devices" not in staff(log.folder, "booths")
    exported = csv.DictReader(staff(log.folder, "export", "--by-visit").splitlines())
    assert {row["score"]: row["own_device"] for row in exported} == {"0.1": "false", "0.9": "true"}
    staff(log.folder, "report", "--id", at_home[0]["id"], "-o", tmp_path / "sheet.html")
    assert "in a room that nobody checked" in (tmp_path / "sheet.html").read_text()


def test_a_referral_is_listed_though_the_server_was_killed_during_the_visit(tmp_path):
    served = phones.Served(tmp_path)

    async def half_a_visit():
        async with phones.phone(served.links("P1")["P1"]) as phone:
            await phone.start()
            await phone.say(visit("hoarse"))
            await phone.until("sentence")
            until(lambda: b'"P1"' in b"".join(map(bytes_of, served.log.glob("phonations-*"))))
            served.process.kill()

    def bytes_of(path):
        return path.read_bytes()

    with served.process:
        try:
            asyncio.run(half_a_visit())
        finally:
            served.process.kill()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("voxbooth.store.settling.UNDER_WAY_S", 0)
        assert codes_in(staff(served.log, "cases")) == {"Not told": ["P1"]}
