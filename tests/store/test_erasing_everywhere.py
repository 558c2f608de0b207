"""An erasure reaches every booth's visits and the roster, or stays listed."""

import shutil
from itertools import permutations

import pytest

from tests.support.made_up_log import MadeUpLog
from tests.support.staff import bytes_in, codes_in, lists_in, staff, visits_in
from voxbooth.store.roster import read_roster

UNREACHED = "Visits that an erasure did not reach"
UNDELIVERED = "Erasures that a booth does not have yet"


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "hub").mkdir()
    return tmp_path / "hub"


@pytest.fixture
def booths(tmp_path):
    logs = [MadeUpLog(tmp_path / name, name) for name in ("north", "south")]
    for log in logs:
        for code in ("N05", "N06"):
            log.take("2026-03-01", 0.9, participant=code, clock_synced=False)
    return [log.folder for log in logs]


@pytest.fixture
def roster(tmp_path):
    (tmp_path / "roster.csv").write_text("code\nN05\nN06\n")
    return tmp_path / "roster.csv"


def codes(folder):
    return [visit.participant for visit in visits_in(folder)]


@pytest.mark.parametrize("order", list(permutations(["north", "south", "erased"])), ids="-".join)
def test_erasing_a_person_at_one_booth_reaches_the_others_visit(
    booths, hub, roster, tmp_path, order
):
    staff(hub, "roster", roster)
    staff(shutil.copytree(booths[0], tmp_path / "erased"), "erase", "N05", "--yes")
    for name in order:
        staff(hub, "collect", tmp_path / name)
    assert (codes(hub), list(read_roster(hub).groups)) == (["N06", "N06"], ["N06"])
    assert b"N05" not in bytes_in(hub)


def test_the_booth_that_still_has_the_visit_is_listed_until_it_has_the_erasure(
    booths, hub, tmp_path
):
    staff(hub, "collect", *booths)
    listed = lists_in(staff(hub, "erase", "N05", "--yes"))[UNDELIVERED]
    assert [row["Booth"] for row in listed] == ["north", "south"]
    (back := tmp_path / "back").mkdir()
    for path in hub.glob("amendments-*"):
        shutil.copy(path, back)
    staff(booths[0], "collect", back)
    assert b"N05" not in bytes_in(booths[0])
    staff(hub, "collect", *booths)
    assert "still hold visits that were erased here: south." in staff(hub, "cases")
    staff(hub, "booths", "--forget=south")
    assert "still hold" not in staff(hub, "cases")


@pytest.mark.parametrize("clock_s", [1e9, 3e9], ids=["set back", "ahead"])
def test_no_clock_keeps_a_person_on_a_roster_or_at_the_hub(
    booths, hub, roster, monkeypatch, clock_s
):
    for folder in (booths[0], hub):
        staff(folder, "roster", roster)
    staff(hub, "collect", *booths)
    with monkeypatch.context() as patch:
        patch.setattr("voxbooth.store.files.time.time", lambda: clock_s)
        staff(booths[0], "erase", "N05", "--yes")
    staff(hub, "collect", booths[0])
    assert not any(b"N05" in bytes_in(folder) for folder in (booths[0], hub))


def test_a_code_on_no_roster_may_be_somebody_elses_so_it_stays_listed(booths, hub):
    staff(booths[0], "erase", "N05", "--yes")
    for _ in range(2):
        (row,) = lists_in(staff(hub, "collect", *booths))[UNREACHED]
        assert (row["Booth"], row["Code"]) == ("south", "N05")
        assert "An erasure did not reach some visits under N05" in staff(hub, "cases")
    staff(hub, "mark", "kept", row["Result number"])
    MadeUpLog(booths[1], "south").take("2100-01-01", participant="N05", clock_synced=False)
    assert UNREACHED not in staff(hub, "collect", *booths)
    assert codes(hub).count("N05") == 2


def test_a_lone_booth_may_give_an_erased_code_out_again(log, run):
    log.take("2026-03-01", participant="P1")
    run("erase", "P1", "--yes")
    log.take("2100-01-01", 0.9, participant="P1", clock_synced=False)
    told = run("cases").stdout
    assert (codes_in(told), "erasure" in told) == ({"To be seen": ["P1"]}, False)


def test_a_persons_later_visit_is_listed_and_not_erased_unseen(booths, hub, roster):
    staff(hub, "roster", roster)
    staff(hub, "erase", "N05", "--yes")
    MadeUpLog(booths[0], "north").take("2100-01-01", 0.9, participant="N05")
    (row,) = lists_in(staff(hub, "collect", *booths))[UNREACHED]
    assert (row["Time"], codes(hub).count("N05")) == ("2100-01-01 00:00", 1)


@pytest.mark.parametrize("where", ["booth", "hub"])
def test_a_code_with_no_visit_that_was_erased_stays_off_a_later_roster(booths, hub, roster, where):
    roster.write_text("code\nN06\nN07\n")
    told = staff(booths[0] if where == "booth" else hub, "erase", "N07", "--yes")
    assert "Check it for a typing mistake" in told
    staff(hub, "collect", booths[0])
    assert "These codes were erased, and are left off: N07." in staff(hub, "roster", roster)
    assert b"N07" not in bytes_in(hub)
    staff(hub, "roster", roster, "--with-erased")
    staff(hub, "collect", booths[0])
    assert list(read_roster(hub).groups) == ["N06", "N07"]
    staff(hub, "erase", "N07", "--yes")
    staff(hub, "roster", "--undo")
    assert b"N07" not in bytes_in(hub)


def test_erasing_some_days_leaves_the_person_their_code(booths, hub, roster):
    MadeUpLog(booths[0], "north").take("2026-02-01", participant="N05")
    staff(hub, "roster", roster)
    staff(booths[0], "erase", "N05", "--yes", "--from=2026-03-01")
    assert UNREACHED not in staff(hub, "collect", *booths)
    assert (codes(hub).count("N05"), list(read_roster(hub).groups)) == (2, ["N05", "N06"])


def test_a_mistyped_folder_erases_nothing(tmp_path, run, log):
    (log.folder / "letter.txt").touch()
    assert "holds no voxbooth log" in run("erase", "N05", "--yes").stderr
