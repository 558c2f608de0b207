"""`recode`, `void` and `referrals`."""

import csv
import io
import shutil

import pytest

from tests.support.made_up_log import phonation
from tests.support.staff import lists_in


def column(result, name):
    return [row[name] for row in csv.DictReader(io.StringIO(result.stdout))]


@pytest.mark.parametrize("logged", ["take", "old_take"])
def test_every_reader_obeys_a_new_code_and_the_logged_results_stay(log, run, logged):
    wrong = getattr(log, logged)("2026-03-01 09:00", 0.9, participant="P1")
    getattr(log, logged)("2026-03-01 09:05", 0.1, participant="P1")
    before = {path: path.read_bytes() for path in log.folder.iterdir()}
    assert "fits several visits" in run("recode", "P1", "P2").stderr
    assert "never a name" in run("recode", wrong["id"], "Ann Lee").stderr
    assert "now has the code P2. It had the code P1" in run("recode", wrong["id"], " p2").stdout
    for options in ([], ["--by-visit"], ["--by-participant"]):
        assert column(run("export", *options), "participant") == ["P2", "P1"]
    assert "Refer: a clinician" in run("report", "--id", "P2").stdout
    assert "Refer: a clinician" not in run("report", "--id", "P1").stdout
    assert " P2 " in run("referrals", "2026-03-01").stdout
    assert "check that it is one person" in run("recode", "P2", "P1").stdout
    run("recode", wrong["id"], "--no-code")
    assert column(run("export"), "participant") == ["", "P1"]
    assert {path: path.read_bytes() for path in before} == before


def test_a_void_visit_counts_nowhere_until_it_is_restored(log, run):
    takes = log.visit("2026-03-01 09:00", phonation(reason="noisy"), phonation(0.9))
    kept = log.take("2026-03-01 09:05", 0.1)
    number = takes[0]["visit"][:8]
    assert "is void" in run("void", number).stdout
    assert column(run("export"), "id") == [kept["id"]]
    assert column(run("export", "--by-visit"), "id") == [kept["visit"]]
    assert "To be seen: 0" in run("referrals", "2026-03-01").stdout
    assert "is void" in run("report", "--id", number).stderr
    page = run("report").stdout
    assert "<dt>Visits</dt><dd>1<" in page
    assert "<dt>Void</dt><dd>1 " in page
    assert "noisy" not in page
    run("void", "--undo", number)
    assert len(column(run("export"), "id")) == 3


def test_an_older_copy_of_the_log_undoes_no_correction(log, run, tmp_path):
    ids = [log.take("2026-03-01", participant=code)["visit"] for code in "ABC"]
    run("void", ids[0])
    copy = shutil.copytree(log.folder, tmp_path / "copy")
    run("void", "--undo", ids[0])
    run("recode", ids[1], "D")
    run("erase", "C", "--yes")
    assert column(run("export", "--log-dir", copy), "participant") == ["A", "D"]
    assert run("erase", "C", "--yes", "--log-dir", copy).exit_code == 0
    left = "".join(path.read_text() for path in copy.glob("*.jsonl"))
    assert [each in left for each in ids] == [True, True, False]


def test_a_days_referrals_are_listed_and_printed_together(log, run, tmp_path, time_zone):
    time_zone("Europe/Berlin")
    spoilt = [phonation(reason="unsteady") for _ in range(3)]
    listed = [
        log.take("2026-02-28 23:30", 0.9, participant="P1"),
        log.take("2026-03-01 09:00", 0.8),
        log.visit("2026-03-01 10:00", *spoilt)[0],
    ]
    left = log.take("2026-03-01 10:10", reason="too_short")["visit"][:8].upper()
    log.take("2026-03-01 10:20", 0.1)
    log.take("2026-03-01 23:30", 0.9)
    pages, sheet = tmp_path / "pages.html", tmp_path / "list.html"
    lists = lists_in(run("referrals", "2026-03-01", "--pages", pages, "-o", sheet).stdout)
    numbers = [take["visit"][:8].upper() for take in listed]
    assert [row["Result number"] for row in lists["To be seen"]] == numbers
    assert lists["To be seen"][2]["Note"] == "Sent to staff after 3 tries."
    (row,) = lists["To come back"]
    assert (row["Result number"], row["Note"]) == (left, "Left after 1 try.")
    assert all(number in sheet.read_text() for number in numbers)
    assert all(take["visit"] in pages.read_text() for take in listed)
    assert pages.read_text().count("Refer: a clinician") == 2
    run("referrals", "2026-04-01", "--pages", pages)
    assert "Nobody is on these lists" in pages.read_text()
