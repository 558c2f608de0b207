"""`roster`, `programme` and `summary`."""

import random
import re

import openpyxl
import pytest

from tests.support.clinic import words
from tests.support.made_up_log import phonation
from tests.support.staff import bytes_in
from voxbooth.store.roster import doubt_about, read_roster

TERM = ("--from=2026-03-01", "--to=2026-06-30")
CLEAN = {"T1": "North", "T2": "North", "007": "Süd", "T4": ""}


@pytest.fixture
def load(run, tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "roster.csv").write_text(text, encoding=encoding)
        return run("roster", tmp_path / "roster.csv")

    return write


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
    assert "has 4 codes. Groups: 2." in load(text, encoding).stdout
    assert list(read_roster(log.folder).groups.items()) == list(CLEAN.items())
    assert b"Anna" not in bytes_in(log.folder)


def test_a_workbook_and_a_bare_list_are_rosters_too(log, load, run, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Staff ID", "Department"], [17.0, "Music"]):
        book.active.append(row)
    book.save(tmp_path / "roster.xlsx")
    run("roster", tmp_path / "roster.xlsx")
    assert read_roster(log.folder).groups == {"17": "Music"}
    load("T1\nT2\n")
    assert [doubt_about(log.folder, code) is None for code in ("T1", "T2", "17")] == [
        True,
        True,
        False,
    ]
    run("roster", "--clear")
    assert doubt_about(log.folder, "17") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code\nT1\nAnna Lee\n", "row 3: A code has"),
        ("code,group\nT1,North\nt1,South\n", "T1 is also in the group 'North'"),
        ("Anna\nBen\n", "needs a column headed code"),
        ("T1,Anna\nT2,Ben\n", "needs a column headed code"),
        ("code,school,site\nT1,a,b\n", "could each be 'group'"),
        ("code\n", "It has no codes"),
    ],
)
def test_a_doubtful_roster_changes_nothing(log, load, text, message):
    load("code\nKEPT\n")
    assert message in load(text).stderr
    assert read_roster(log.folder).groups == {"KEPT": ""}


def test_an_erased_code_leaves_the_roster_and_is_pointed_out_if_it_returns(log, load, run):
    log.take("2026-03-01", participant="T1")
    load("code\nT1\nGONE\n")
    assert "taken off the roster" in run("erase", "GONE", "--yes").stdout
    assert b"GONE" not in bytes_in(log.folder)
    assert "GONE was erased on" in load("code\nT1\nGONE\n").stdout
    run("erase", "T1", "--yes")
    assert list(read_roster(log.folder).groups) == ["GONE"]


def test_the_programme_says_where_each_person_stands(
    log, load, run, enter, bundled_model, tmp_path
):
    def screen(day, code, score, booth="hall", microphone="Samson Go Mic"):
        fields = {"model": bundled_model.sha256, "microphone": microphone, "booth": booth}
        log.event(f"2026-{day}", "start", booth=booth)
        return log.take(f"2026-{day}", score, participant=code, **fields)["visit"]

    codes = [
        "WELL",
        "WORSE",
        "BETTER",
        "MOVED",
        "REFERRED",
        "FOUND",
        "OLD",
        "NEVER",
        "LEFT",
        "FAILED",
        "VOID",
    ]
    load("code,group\n" + "".join(f"{code},{'AB'[at % 2]}\n" for at, code in enumerate(codes)))
    for code, score in (
        ("WELL", 0.2),
        ("WORSE", 0.05),
        ("BETTER", 0.9),
        ("MOVED", 0.05),
        ("OLD", 0.1),
    ):
        screen("01-10", code, score)
    for code, score in (("WELL", 0.25), ("BETTER", 0.1), ("REFERRED", 0.8), ("FOUND", 0.8)):
        screen("03-10", code, score)
    run("void", screen("03-10", "VOID", 0.1))
    screen("03-10", "TYPO", 0.1)
    for code, count in (("LEFT", 1), ("FAILED", 3)):
        log.visit(
            "2026-03-10", *(phonation(reason="unsteady", participant=code) for _ in range(count))
        )
    screen("03-11", "WORSE", 0.45, booth="annex")
    screen("03-11", "MOVED", 0.45, booth="van", microphone="Another make")
    screen("07-01", "NEVER", 0.1)
    enter("code,finding\nFOUND,healthy\n")

    told = run("programme", *TERM, "-o", tmp_path / "page.html").stdout
    assert "On the roster: 11. Screened: 7. Referred: 3." in told
    lists = dict(re.findall(r"^(\S.*): \d+\n((?:  .*\n)*)", told, re.MULTILINE))
    assert {title: re.findall(r"^  (\S+)", lines, re.M) for title, lines in lists.items()} == {
        "Due": ["OLD", "NEVER", "LEFT", "VOID"],
        "To come back": ["LEFT", "FAILED"],
        "Referred, with no finding yet": ["REFERRED", "FAILED"],
        "Changed by more than chance": ["WORSE", "BETTER"],
        "Visits with a code that is not on the roster": [],
    }
    assert "Worse than on 2026-01-10: score 0.05 to 0.45." in told
    page = words((tmp_path / "page.html").read_text())
    assert "or the language differed: 1." in page
    assert re.search(r"Samson Go Mic Booth .*?\) annex 1 0 0% \(0% to 79%\) hall 4 2 50%", page)


def test_somebody_told_to_try_again_is_listed_until_they_have(log, load, run):
    load("code\nT1\nT2\n")
    for code in ("T1", "T2"):
        log.visit("2026-01-10", phonation(0.55, participant=code), priority="recheck")
    log.take("2026-03-10", 0.1, participant="T2")
    assert re.search(r"To come back: 1\n  T1 +Told to try again", run("programme", *TERM).stdout)


def summary_rows(run, *days):
    rows = re.findall(r"^  (.*): (.*)$", run("summary", *days).stdout, re.MULTILINE)
    return {
        name: dict(re.findall(r"(\w+) (fewer than 10|withheld|\d+)", row)) for name, row in rows
    }


def test_the_summary_names_no_code_and_no_small_group(log, load, run, tmp_path):
    groups = {"North": (60, 20), "South": (45, 2), "Choir": (20, 19), "Head teacher": (1, 1)}
    roster = "code,group\n"
    for group, (size, referred) in groups.items():
        for number in range(size):
            roster += f"Q{group[0]}{number},{group}\n"
            log.take(
                "2026-03-02", 0.9 if number < referred else 0.1, participant=f"Q{group[0]}{number}"
            )
    load(roster)
    rows = summary_rows(run, *TERM)
    assert list(rows) == ["Everybody", "Choir", "North", "South", "All others"]
    for name, screened, referred in (("Everybody", 126, 42), ("North", 60, 20)):
        shown = [int(rows[name][column]) for column in ("screened", "referred")]
        assert shown == pytest.approx([screened, referred], abs=5)
        assert [count % 5 for count in shown] == [0, 0]
    assert [rows[name]["referred"] for name in ("South", "Choir", "All others")] == [
        *("fewer than 10", "withheld", "withheld")
    ]
    assert summary_rows(run, *TERM) == rows
    run("summary", *TERM, "-o", tmp_path / "counts.html")
    assert not re.search(
        r"Q[NSCH]\d|Head teacher|hall|[0-9A-F]{8}", (tmp_path / "counts.html").read_text()
    )


def test_one_period_less_another_does_not_tell_the_result_of_the_one_person_between(log, run):
    """With rounding alone, the count of referrals would rise only on a day with a referral."""
    chance, days = (
        random.Random(0),
        [f"2026-{month:02}-{day:02}" for month in (4, 5, 6) for day in range(1, 29)],
    )

    def screen(day, is_referred):
        log.take(day, 0.9 if is_referred else 0.1, visit=f"{chance.getrandbits(128):032x}")

    for number in range(60):
        screen("2026-03-01", number < 20)
    truths = [chance.random() < 0.5 for _ in days]
    for day, is_referred in zip(days, truths, strict=True):
        screen(day, is_referred)
    counts = [
        int(summary_rows(run, TERM[0], f"--to={day}")["Everybody"]["referred"])
        for day in ("2026-03-01", *days)
    ]
    rose = [
        truth for truth, one, other in zip(truths, counts, counts[1:], strict=False) if other > one
    ]
    assert len(rose) >= 10
    assert 0.15 < rose.count(False) / len(rose) < 0.6
