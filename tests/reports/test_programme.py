"""`voxbooth programme`"""

import csv

from tests.support.made_up_log import phonation
from tests.support.staff import codes_in, lists_in

TERM = ("--from=2026-03-01", "--to=2026-06-30")


def test_the_programme_says_where_each_person_stands(log, load, run, enter, bundled_model):
    def screen(day, code, score, booth="hall", microphone="Samson Go Mic"):
        fields = {"model": bundled_model.sha256, "microphone": microphone, "booth": booth}
        log.event(f"2026-{day}", "start", booth=booth)
        return log.take(f"2026-{day}", score, participant=code, **fields)["visit"]

    codes = "WELL WORSE BETTER MOVED REFERRED FOUND OLD NEVER LEFT FAILED VOID"
    rows = (f"{code},{'AB'[place % 2]}\n" for place, code in enumerate(codes.split()))
    load("code,group\n" + "".join(rows))
    earlier = {"WELL": 0.2, "WORSE": 0.02, "BETTER": 0.95, "MOVED": 0.02, "OLD": 0.1}
    for code, score in earlier.items():
        screen("01-10", code, score)
    for code, score in (("WELL", 0.25), ("BETTER", 0.1), ("REFERRED", 0.8), ("FOUND", 0.8)):
        screen("03-10", code, score)
    run("void", screen("03-10", "VOID", 0.1))
    screen("03-10", "TYPO", 0.1)
    for code, count in (("LEFT", 1), ("FAILED", 3)):
        tries = (phonation(reason="unsteady", participant=code) for _ in range(count))
        log.visit("2026-03-10", *tries)
    screen("03-11", "WORSE", 0.45, booth="annex")
    screen("03-11", "MOVED", 0.45, booth="van", microphone="Another make")
    screen("07-01", "NEVER", 0.1)
    enter("code,finding\nFOUND,healthy\n")

    told = run("programme", *TERM).stdout
    assert "On the roster: 11. Due: 4. Screened: 7. Referred: 3. Changed: 2." in told
    assert codes_in(told) == {
        "Due": ["OLD", "NEVER", "LEFT", "VOID"],
        "Screened": ["WELL", "WORSE", "BETTER", "MOVED", "REFERRED", "FOUND", "FAILED"],
        "Referred": ["REFERRED", "FOUND", "FAILED"],
        "Changed": ["WORSE", "BETTER"],
        "To be seen": ["BETTER", "REFERRED", "FAILED"],
        "To come back": ["LEFT"],
        "Worse": ["WORSE"],
        "Visits with a code that is not on the roster": ["TYPO"],
    }
    assert "Worse than on 2026-01-10: score 0.02 to 0.45." in told
    booths = [row for row in lists_in(told)["Booths"] if row["Microphone"] == "Samson Go Mic"]
    assert [(row["Booth"], row["Screened"], row["Share"][:3]) for row in booths] == [
        ("annex", "1", "0% "),
        ("hall", "4", "50%"),
    ]
    of_group = codes_in(run("programme", *TERM, "--group=b").stdout)
    assert (of_group["Due"], of_group["To be seen"]) == (["NEVER"], ["FAILED"])
    assert "There is no group 'C'. The roster has: A, B." in run("cases", "--group=C").stdout


def test_the_terminal_the_page_and_the_export_have_the_same_lists(log, load, run, tmp_path):
    load("code,group\nT1,=North\nT2,<b>\n007,<b>\n")
    log.take("2026-03-10", 0.9, participant="T1")
    printed = codes_in(run("programme", *TERM, "-o", tmp_path / "lists.csv").stdout)
    assert printed == {
        "Due": ["T2", "007"],
        **{n: ["T1"] for n in ("Screened", "Referred", "To be seen")},
    }
    rows = [row for row in csv.DictReader((tmp_path / "lists.csv").open()) if row["Code"]]
    assert [(row["List"], row["Code"].lstrip("'")) for row in rows] == [
        (title, code) for title, codes in printed.items() for code in codes
    ]
    assert (rows[1]["Code"], rows[2]["Group"]) == ("'007", "'=North")
    run("programme", *TERM, "-o", tmp_path / "lists.html")
    page = (tmp_path / "lists.html").read_text()
    assert (page.count('data-column="Code">T1<'), "&lt;b&gt;" in page, "<form" in page) == (
        3,
        True,
        False,
    )
