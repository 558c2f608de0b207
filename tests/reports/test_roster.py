"""`voxbooth roster`"""

import datetime

import openpyxl
import pytest

from tests.support.staff import bytes_in, codes_in
from voxbooth.store.roster import doubt_about, read_roster

CLEAN = {"T1": "North", "T2": "North", "007": "Süd", "T4": ""}
TERM = ("--from=2026-03-01", "--to=2026-06-30")


def groups(log):
    return read_roster(log.folder).groups


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("code,group\nT1,North\nT2,North\n007,Süd\nT4,\n", "utf-8"),
        (
            "Lehrer 2026;;\n\nName;Kennung;Schule\nAnna Lee;t1;North\n"
            ";T2 ;north\n;'007;Süd\n;;\n;T4;\n",
            "cp1252",
        ),
        (
            "ID\tCode\tSite\n1\tT1\tNorth\n2\tT2\tNorth\n3\t007\tSüd\n4\tT4\n5\tT1\tNorth\n\tTotal\n",
            "utf-16",
        ),
    ],
)
def test_a_roster_as_people_save_it_keeps_only_codes_and_groups(log, load, text, encoding):
    assert "has 4 codes. Groups: 2." in load(text, encoding=encoding).stdout
    assert list(groups(log).items()) == list(CLEAN.items())
    assert b"Anna" not in bytes_in(log.folder)


def test_a_workbook_is_read_as_it_looks(log, run, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Autumn"], ["School", "Staff ID"], ["North", 7], [None, 8.0], ["South", 1234]):
        sheet.append(row)
    sheet.append([None, 9])
    sheet["B3"].number_format, sheet["B4"].number_format = "000", '"T"00'
    for cells in ("A1:B1", "A3:A4", "A5:A6"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "roster.xlsx")
    run("roster", tmp_path / "roster.xlsx")
    assert groups(log) == {"007": "North", "T08": "North", "1234": "South", "9": "South"}
    sheet.append(["South", datetime.datetime(2026, 1, 2)])
    book.save(tmp_path / "roster.xlsx")
    assert (
        "no codes, and are left out: 2026-01-02" in run("roster", tmp_path / "roster.xlsx").stdout
    )


def test_a_file_that_lost_its_zeros_and_its_merged_cells(log, load, run):
    log.take("2026-03-02", 0.9, participant="007")
    assert (
        "People with no group: 1. If the groups are in merged"
        in load("code,school\n7,A\n8,\n").stdout
    )
    lists = codes_in(run("programme", *TERM).stdout)
    assert (lists["Screened"], lists["Due"]) == (["7"], ["8"])
    assert "not on the roster" not in str(lists)
    assert [doubt_about(log.folder, code) is None for code in ("008", "9")] == [True, False]
    run("erase", "7", "--yes")
    assert (list(groups(log)), b'"007"' in bytes_in(log.folder)) == (["8"], False)


def test_a_bare_list_is_a_roster_and_an_empty_one_accepts_any_code(log, load, run):
    load("T1\nT2\n")
    assert [doubt_about(log.folder, code) is None for code in ("T1", "17")] == [True, False]
    run("roster", "--clear")
    assert doubt_about(log.folder, "17") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code\nT1\nAnna Lee\n", "row 3: A code has"),
        ("code,group\nT1,North\nt1,South\n", "T1 is also in the group 'North'"),
        ("code\n7\n007\n", "007 and 7 differ only in zeros"),
        ("Anna\nBen\n", "needs a column headed code"),
        ("T1,Anna\nT2,Ben\n", "needs a column headed code"),
        ("code,school,site\nT1,a,b\n", "could each be 'group'"),
        ("code\n", "It has no codes"),
        ("Participant\nAnna\nMÜLLER\n", "These look like names, and a roster must hold only codes"),
        ("code\nT1\nT2\ntbc\nT3\n02-Jan\n", "left out: tbc (row 4), 02-Jan (row 6)"),
        ("code,finding\nT1,healthy\n", "This looks like the file of findings"),
        ("code\nK1\nK2\n", "Most of the people on the present roster are not in this file"),
    ],
)
def test_a_doubtful_roster_changes_nothing(log, load, text, message):
    load("code\n" + "".join(f"K{number}\n" for number in range(20)))
    before, result = groups(log), load(text)
    assert (result.exit_code, message in result.output, groups(log)) == (1, True, before)


def test_a_roster_is_previewed_before_it_replaces_another_and_can_be_put_back(log, load, run):
    first = {"T1": "North", "T2": "North", "T3": "South"}
    load("code,group\nT1,North\nT2,North\nT3,South\n")
    second = "code,group\nT1,North\nT2,South\nT4,South\n"
    refused = load(second, typed="n\n")
    assert "Codes: 3. Added: 1. Taken off: 1. In another group: 1." in refused.stdout
    assert (refused.exit_code, groups(log)) == (1, first)
    load(second, typed="y\n")
    assert list(groups(log)) == ["T1", "T2", "T4"]
    load("Participant\nAnna\nBen\n", "--yes")
    assert "The earlier roster is back" in run("roster", "--undo").stdout
    assert (list(groups(log)), b"ANNA" in bytes_in(log.folder)) == (["T1", "T2", "T4"], False)
    assert "no earlier roster" in run("roster", "--undo").stderr
