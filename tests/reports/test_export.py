import csv
import io
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.made_up_log import MadeUpLog, phonation
from voxbooth.cli.main import main


def run(logs, *options):
    folders = [f"--log-dir={log.folder}" for log in logs]
    return CliRunner().invoke(main, ["export", *folders, *options], catch_exceptions=False)


def rows(logs, *options, delimiter=","):
    result = run(logs, *options)
    assert result.exit_code == 0, result.output
    text = result.stdout_bytes.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def column(name, logs, *options):
    return [row[name] for row in rows(logs, *options)]


def test_a_row_for_each_phonation_with_numbers_as_numbers(log):
    answered = log.take("2026-03-01 09:00:00.25", 0.75, level_dbfs=-21.5)
    log.take("2026-03-01 09:01", reason="noisy")
    first, second = rows([log])
    assert (first["id"], first["time"]) == (answered["id"], answered["time"])
    assert (first["verdict"], first["score"], first["level_dbfs"]) == ("refer", "0.75", "-21.5")
    assert (second["verdict"], second["reason"], second["score"]) == ("retry", "noisy", "")


def test_booths_and_overlapping_copies_merge_in_time_order_without_repeats(log, tmp_path):
    annex = MadeUpLog(tmp_path / "annex", "annex")
    first = log.take("2026-03-01 09:00")
    old_copy = MadeUpLog(shutil.copytree(log.folder, tmp_path / "copy"))
    second, third = annex.take("2026-03-01 10:00"), log.take("2026-03-01 11:00")
    expected = [each["id"] for each in (first, second, third)]
    assert column("id", [old_copy, log, annex, log]) == expected


def test_days_are_local_and_both_ends_count(log, time_zone):
    for time in ("03-01 22:59", "03-01 23:00", "03-03 22:59", "03-03 23:00"):
        log.take(f"2026-{time}")
    time_zone("CET-1")
    days = ("--from=2026-03-02", "--to=2026-03-03")
    assert column("local_time", [log], *days) == ["2026-03-02 00:00:00", "2026-03-03 23:59:00"]
    assert len(rows([log], "--from=0001-01-01", "--to=9999-12-31")) == 4


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+SUM(A1)", "'+SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("@A1", "'@A1"),
        ("  =1", "'  =1"),
        ("a;=1", "a;'=1"),
        ("007", "'007"),
        ("3-12", "'3-12"),
        ("17", "17"),
        ('Hall "B", east-wing', 'Hall "B", east-wing'),
    ],
)
def test_text_stays_text(log, name, cell):
    log.booth = name
    log.take("2026-03-01", participant=name, microphone=name)
    for options in ([], ["--by-participant"], ["--by-visit"]):
        (row,) = rows([log], *options)
        assert row["booth"] == row["participant"] == row["microphone"] == cell


def test_a_byte_order_mark_comes_with_text_that_needs_it(log):
    log.take("2026-03-01")
    assert run([log]).stdout_bytes.startswith(b"time,")
    log.take("2026-03-02", booth="Zürich")
    assert run([log]).stdout_bytes.startswith(b"\xef\xbb\xbftime,")
    assert column("booth", [log]) == ["hall", "Zürich"]


def test_decimal_commas_change_only_numbers(log):
    log.take("2026-03-01", 0.25, booth="st.anna")
    (row,) = rows([log], "--decimal-comma", delimiter=";")
    assert (row["score"], row["booth"]) == ("0,25", "st.anna")


def test_a_row_for_each_visit_and_takes_name_theirs(log):
    takes = log.visit("2026-03-01", phonation(reason="noisy"), phonation(0.8, strain=41.0))
    (row,) = rows([log], "--by-visit")
    assert (row["verdict"], row["basis"], row["strain"]) == ("refer", "vowel", "41.0")
    assert row["takes"].split() == [take["id"] for take in takes]
    assert column("visit", [log]) == [row["id"]] * 2


@pytest.mark.parametrize("logged_as", ["take", "old_take"])
def test_a_participants_row_never_hides_a_referral(log, logged_as):
    take = getattr(log, logged_as)
    take("2026-03-01 09:00", 0.9, participant="P1", cpps_db=8.0, model="another")
    for minute, score in enumerate((0.3, 0.4), 1):
        take(f"2026-03-01 09:0{minute}", score, participant="P1", cpps_db=15.0)
    take("2026-03-01 09:04", reason="noisy", participant="P1")
    take("2026-03-01 09:05", reason="too_short", participant="P2")
    take("2026-03-01 09:06", 0.8)
    names = [
        "participant",
        "verdict",
        "reason",
        "score",
        "cpps_db",
        "takes",
        "answered",
        "disagreement",
    ]
    assert [[row[name] for name in names] for row in rows([log], "--by-participant")] == [
        ["P1", "refer", "", "0.9", "8.0", "4", "3", "true"],
        ["P2", "retry", "too_short", "", "", "1", "0", "false"],
    ]
    assert column("participant_verdict", [log]) == ["refer"] * 4 + ["retry", ""]


def test_the_referral_in_a_real_old_log_is_not_hidden(data_dir, tmp_path):
    log = MadeUpLog(shutil.copytree(data_dir / "field" / "log", tmp_path / "log"))
    (row,) = [row for row in rows([log], "--by-participant") if row["participant"] == "T101"]
    assert (row["verdict"], row["disagreement"]) == ("refer", "true")
    page = CliRunner().invoke(main, ["report", f"--log-dir={log.folder}", "--id=2F607DE7"])
    assert "Refer: a clinician" in page.stdout


def test_a_clock_that_resumed_where_it_stopped_merges_nobody(log):
    log.old_take("2026-03-01 16:00", 0.9, participant="P1", clock_synced=False)
    log.event("2026-03-01 16:05", "start", clock_synced=False)
    log.old_take("2026-03-01 16:10", 0.1, participant="P1", clock_synced=False)
    assert column("verdict", [log], "--by-participant") == ["refer", "typical"]


def test_a_code_used_on_another_day_or_at_a_namesake_booth_is_another_person(log, tmp_path):
    namesake = MadeUpLog(tmp_path / "elsewhere", log.booth)
    log.take("2026-03-01 16:00", 0.1, participant="P1")
    namesake.take("2026-03-01 16:01", 0.9, participant="P1")
    log.take("2026-03-02 08:00", 0.7, participant="P1")
    assert column("score", [log, namesake], "--by-participant") == ["0.1", "0.9", "0.7"]


def test_a_participant_is_not_split_by_midnight_a_restart_or_an_old_copy(log, tmp_path):
    log.take("2026-03-01 23:59", 0.2, participant="P1")
    old_copy = MadeUpLog(shutil.copytree(log.folder, tmp_path / "copy"))
    log.event("2026-03-02 00:00", "start")
    log.take("2026-03-02 00:01", 0.9, participant="P1")
    (row,) = rows([old_copy, log], "--by-participant", "--to=2026-03-01")
    assert (row["score"], row["verdict"]) == ("0.9", "refer")
    assert rows([log], "--by-participant", "--from=2026-03-02") == []


def test_damage_is_skipped_and_counted(log):
    log.take("2026-03-01")
    log.take("2026-03-02", score=0.1, f0_hz=123.0)
    for path in (log.path("phonation"), log.path("visit")):
        path.write_bytes(path.read_bytes().replace(b"123.0", b'"high"'))
    with log.path("phonation").open("ab") as file:
        file.write(b'\0\0{"type":"phon')
    assert len(rows([log])) == 1
    assert "leaves them: 3." in run([log]).stderr


def test_bad_input_is_explained(log, tmp_path):
    assert "holds no voxbooth log" in run([log]).stderr
    log.take("2026-03-01")
    assert "Swap them" in run([log], "--from=2026-03-02", "--to=2026-03-01").stderr
    assert run([log], "--from=01/02/2026").exit_code == 2
    log.take("2026-03-02", format=99)
    newer = run([log])
    assert (newer.exit_code, newer.stdout) == (1, "")
    assert "Upgrade voxbooth" in newer.stderr


@pytest.mark.parametrize("command", ["export", "report"])
def test_the_plain_install_is_enough(log, command):
    taken = log.take("2026-03-01")
    extras = ["aiohttp", "prometheus_client", "paho", "scipy", "sklearn", "matplotlib"]
    script = f"import sys; sys.modules.update(dict.fromkeys({extras})); import runpy; "
    script += "runpy.run_module('voxbooth', run_name='__main__')"
    arguments = [sys.executable, "-c", script, command, "--log-dir", log.folder]
    assert taken["visit"][:8] in subprocess.check_output(arguments, text=True).lower()
