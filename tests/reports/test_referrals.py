"""What the lists, the exports and the sheet say of how a visit ended, and why it was referred."""

import csv

from tests.reports.test_report import text_of
from tests.support.made_up_log import phonation, sentence
from voxbooth.core.records import LeftOut

DAY = "2026-03-01"


def tries(count, code):
    return [phonation(reason="no_vowel", participant=code) for _ in range(count)]


def test_those_who_left_are_listed_apart_from_those_who_failed(log, run, tmp_path):
    log.visit(f"{DAY} 09:00", *tries(3, "FAILED"), ending="failed")
    log.visit(f"{DAY} 09:01", *tries(1, "LEFT"), ending="left")
    log.visit(f"{DAY} 09:02", *tries(3, "GAVE-UP"), ending="gave_up")
    log.visit(f"{DAY} 09:03", *tries(1, "BACK"), ending="left")
    log.take(f"{DAY} 09:04", 0.1, participant="BACK")
    log.visit(f"{DAY} 09:05", phonation(0.9, participant="UNTOLD"), ending="left", shown=False)
    log.visit(f"{DAY} 09:06", phonation(0.9, participant="TOLD"), sentence(0.9), shown=True)
    told = run("referrals", DAY, "-o", tmp_path / "list.html").stdout
    seen, left = (part.splitlines()[1:] for part in told.split("Left without a result"))
    assert [line.split()[4] for line in seen] == ["FAILED", "UNTOLD", "TOLD"]
    assert [line.split()[4] for line in left] == ["LEFT", "GAVE-UP"]
    for remark in ("LEFT WITHOUT BEING TOLD", "Vowel alone"):
        assert [remark in line for line in seen] == [False, True, False]
    page = (tmp_path / "list.html").read_text()
    assert (page.count("Left without being told"), page.count("vowel alone")) == (1, 1)
    assert "They left without being shown" in run("report", "--id", "UNTOLD").stdout


def test_the_exports_and_the_sheet_say_why_and_what_was_left_out(log, run):
    fields = {"grounds": ("score", "diplophonia"), "ending": "skipped", "shown": True}
    left_out = (LeftOut("sentence", "other_voice", 2.1),)
    log.visit(DAY, phonation(0.9, participant="P1"), left_out=left_out, **fields)
    for table in ("--by-visit", "--by-participant"):
        (row,) = csv.DictReader(run("export", table).stdout.splitlines())
        assert [row[name] for name in ("basis", "grounds", "ending", "shown", "left_out")] == [
            *("vowel", "score diplophonia", "skipped", "true"),
            "sentence: 2.1 s (other voice)",
        ]
    sheet = run("report", "--id", "P1")
    outcome = text_of(sheet, "outcome")
    assert "Judged from the vowel alone Raised by the score, diplophonia" in outcome
    assert "skipped a step" in outcome
    assert text_of(sheet, "takes") == "Not used: sentence: 2.1 s (other voice)."
