"""The CSV files in a real LibreOffice, set to English and to German."""

import csv
import subprocess
from datetime import datetime

import openpyxl
import pytest
import soundfile

from tests.support.made_up_log import MadeUpLog
from tests.support.rigs import need_program
from tests.support.running_monitor import RATE_HZ, private_env, visit, voxbooth
from tests.support.staff import findings_in

CODES = ["007", "3-12", "1E5", "1.5", "1.000", "12/3", "MAR-1", "TRUE", "WAHR", "Ö7", "P17", "17"]
CODES += ["1-MAR", "OKT.3", "MAY26", "1E-5", "5.", "9PM"]
IDS = ["12345e67" + "1" * 24, "0" + "1" * 31]
BOOTH = '=1+1;"Süd", @A1'
TEXTS = ("booth", "participant", "id", "model", "verdict", "file")
FIGURES = ("score", "threshold", "f0_hz", "level_dbfs")
# The separator, and LibreOffice's number for the language.
LOCALES = {"en_US": (",", 1033, []), "de_DE": (";", 1031, ["--decimal-comma"])}


@pytest.fixture(params=LOCALES)
def locale(request):
    return request.param


def convert(paths, target, locale, folder):
    """Open files as the import dialog does, with the detection of dates on, as Excel has it."""
    separator, language, _ = LOCALES[locale]
    options = f"{ord(separator)},34,76,1,,{language},false,true"
    filters = (
        [f"--infilter=CSV:{options}", "--convert-to", "xlsx"]
        if target == "xlsx"
        else ["--convert-to", f"csv:Text - txt - csv (StarCalc):{options}"]
    )
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [
        need_program("soffice"),
        profile,
        "--headless",
        *filters,
        "--outdir",
        folder / target,
    ]
    env = private_env(folder) | {"LC_ALL": f"{locale}.UTF-8"}
    subprocess.run([*command, *paths], env=env, check=True, capture_output=True)
    return [folder / target / f"{path.stem}.{target}" for path in paths]


def test_numbers_are_numbers_text_is_text_and_findings_come_back(tmp_path, locale):
    log, env = MadeUpLog(tmp_path / "log", BOOTH), private_env(tmp_path)
    for n, code in enumerate(CODES):
        ids = {"visit": IDS[n], "id": IDS[n][:-1] + "2"} if n < len(IDS) else {}
        log.take("2026-03-01 09:00", 0.125, participant=code, f0_hz=123.4, level_dbfs=-21.5, **ids)
    soundfile.write(tmp_path / "=Ä1.wav", visit("clear"), RATE_HZ)
    export = ["export", "--log-dir", log.folder]
    commands = {
        "visits": [*export, "--by-visit"],
        "takes": export,
        "participants": [*export, "--by-participant"],
        "files": ["score", tmp_path / "=Ä1.wav", "--csv"],
    }
    separator, _, options = LOCALES[locale]
    paths = [tmp_path / f"{name}.csv" for name in commands]
    for path, command in zip(paths, commands.values(), strict=True):
        path.write_text(voxbooth(*command, *options, env=env).stdout)

    books = convert(paths, "xlsx", locale, tmp_path)
    for path, book in zip(paths, books, strict=True):
        lines = path.read_text("utf-8-sig").splitlines()
        written = list(csv.DictReader(lines, delimiter=separator))
        header, *rows = openpyxl.load_workbook(book).active.iter_rows()
        assert len(rows) == len(written) == (1 if path.stem == "files" else len(CODES))
        for cells, texts in zip(rows, written, strict=True):
            assert not any(cell.data_type in "fe" for cell in cells)
            shown = {name.value: cell.value for name, cell in zip(header, cells, strict=True)}
            assert list(shown) == list(texts)
            for name in FIGURES:
                assert shown[name] == pytest.approx(float(texts[name].replace(",", ".")))
            for name in texts.keys() & set(TEXTS):
                assert str(shown[name]).lstrip("'") == texts[name].lstrip("'")
            assert isinstance(shown.get("local_time", datetime.min), datetime)

    # The clinic adds a column to the export, and saves it in either format.
    workbook = openpyxl.load_workbook(books[0])
    column = workbook.active.max_column + 1
    for disorder, word in ((True, "disorder"), (False, "healthy")):
        for row, text in enumerate(["finding", *[word] * len(CODES)], 1):
            workbook.active.cell(row, column, text)
        workbook.save(saved := tmp_path / "found.xlsx")
        (saved,) = [saved] if disorder else convert([saved], "csv", locale, tmp_path)
        result = voxbooth("outcomes", saved, "--log-dir", log.folder, env=env)
        assert result.stderr == ""
        found = findings_in(log.folder).values()
        assert list(found) == [disorder] * len(CODES)
