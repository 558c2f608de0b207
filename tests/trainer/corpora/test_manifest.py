import tracemalloc

import openpyxl
import pytest

from voxbooth_trainer.corpora.manifest import ManifestError, read_manifests, read_sounds

CLEAN = (
    "file,speaker,label,diagnosis,sex,age,severity\n"
    "a/one.wav,P01,healthy,,f,22,3.5\n"
    "a/twö.wav,P02,pathological,Reinke Ödem|Polyp,m,57,61.25\n"
)
EXPECTED = [
    ("one.wav", "p01", "healthy", (), "f", 22, 3.5),
    ("twö.wav", "p02", "pathological", ("Reinke Ödem", "Polyp"), "m", 57, 61.25),
]
HEADER = "file,speaker,label\n"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "a").mkdir()
    for name in ("one.wav", "twö.wav"):
        (tmp_path / "a" / name).touch()

    def write(text, name="list.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def read(*paths):
    return [
        (e.path.name, e.speaker, e.label, e.diagnoses, e.sex, e.age, e.severity)
        for e in read_manifests(paths)
    ]


def refusal(*paths):
    with pytest.raises(ManifestError) as caught:
        read_manifests(paths)
    return str(caught.value)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".5", ",5"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "windows": CLEAN.replace("\n", "\r\n").replace("a/", "A\\").replace("one", "ONE"),
    "another drive": CLEAN.replace("a/", "D:\\Study\\a\\"),
    "title and empty rows": "Voice study; autumn\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "other headings": CLEAN.replace("file,speaker", "File Name,Subject_ID").replace(
        "sex", "GENDER"
    ),
    "other words": CLEAN.replace("healthy", "Control").replace("pathological", "DYSPHONIC"),
    "digits": CLEAN.replace("healthy", "0").replace("pathological", "1.0"),
    "joined with itself": CLEAN + CLEAN,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_way_of_saving_does_not_matter(write, form):
    assert read(write(SAVED_AS[form])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings(write, encoding):
    assert read(write(CLEAN, encoding=encoding)) == EXPECTED


@pytest.mark.usefixtures("write")
def test_a_workbook_with_a_cover_sheet_and_numbers(tmp_path):
    rows = [["Study"], [], ["File", "Speaker", "Label"], ["a/one.wav", 7.0, 0, None, "aside"]]
    (entry,) = read_manifests([workbook(tmp_path / "m.xlsx", cover=[["Notes"]], data=rows)])
    assert (entry.speaker, entry.label, entry.row) == ("7", "healthy", 4)
    assert "'one' and 'two'" in refusal(workbook(tmp_path / "m.xlsx", one=rows, two=rows))


def test_an_entry_keeps_its_origin_and_other_columns(write, tmp_path):
    path = write("file,speaker,label,Room\n\na\\one.wav,x,,Booth 2\n")
    (entry,) = read_manifests([path])
    assert (entry.path, entry.file) == (tmp_path / "a" / "one.wav", "a\\one.wav")
    assert (entry.manifest, entry.row, entry.label) == (path, 3, None)
    assert entry.columns == {"room": "Booth 2"}


def test_letter_case_makes_no_new_speaker_site_or_diagnosis(write):
    header = "file,speaker,label,site,diagnosis\n"
    first = write(header + "a/one.wav,Anna B,1,LA,Polyp")
    second = write(header + "a/twö.wav,ANNA  b,1,la,polyp", "second.csv")
    assert len({(e.speaker, e.site, e.diagnoses) for e in read_manifests([first, second])}) == 1
    assert read_manifests([first])[0].speaker == read_manifests([second])[0].speaker


def test_all_problems_are_listed_by_row(write):
    path = write(
        "file,speaker,label,sex,age\n"
        "a/one.wav,p1,healthy,f,30\n"
        "a/absent.wav,p2,sick?,2,1975\n"
        "a/twö.wav,,healthy,m,30\n"
        "./a/ONE.wav,p9,pathological,f,30\n"
        "a/twö.wav,p3,healthy,m,30,5\n"
    )
    lines = refusal(path, path.with_name("absent.csv")).splitlines()[1:]
    causes = [
        ["row 3", "no file 'a/absent.wav'", "label 'sick?'", "sex '2'", "age '1975'"],
        ["row 4", "no speaker"],
        ["row 5", "also in row 2, with another speaker and label"],
        ["row 6", "more cells"],
        ["absent.csv", "cannot be read"],
    ]
    for line, parts in zip(lines, causes, strict=True):
        assert all(part in line for part in parts), line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "It is empty"),
        (HEADER, "only a header"),
        ("file,label\na/one.wav,0", "no 'speaker' column"),
        ("file,speaker,label,Label\na/one.wav,x,0,1", "could each be 'label'"),
        (HEADER + 'a/one.wav,"x,0\na/twö.wav,y,1', "Line 2 cannot be read"),
        (HEADER + "a,x,0", "no file 'a'"),
        (HEADER + "a/one.wav,x,-1", "label '-1'"),
        ("RIFF\0\0\0\0WAVE", "neither text nor"),
        ("PK\x03\x04 and no more", "damaged"),
    ],
)
def test_an_unusable_manifest_names_the_cause(write, text, cause):
    assert cause in refusal(write(text))


def test_a_name_that_fits_two_files_is_not_guessed(write, tmp_path):
    (tmp_path / "a" / "ONE.wav").touch()
    assert "could be 'ONE.wav' and 'one.wav'" in refusal(write(HEADER + "a/One.wav,x,0"))


def test_a_windows_path_is_not_matched_by_the_files_name_alone(write, tmp_path):
    def beside(typed):
        return write(f"{HEADER}{typed},x,0", "a/list.csv")

    assert "may be another recording" in refusal(beside("D:\\a\\b\\one.wav"))
    assert read(beside("D:\\study\\A\\one.wav")) == read(beside("one.wav"))
    twins = write(HEADER + "D:\\may\\a\\one.wav,x,0\nD:\\june\\a\\one.wav,x,0")
    assert "both lead to" in refusal(twins)


def test_a_table_past_a_limit_is_refused(write, tmp_path):
    headings = ["file", "speaker", "label", *map(str, range(5000))]
    assert "over 2,000 columns" in refusal(write(",".join(headings)))
    assert "over 2,000 columns" in refusal(workbook(tmp_path / "m.xlsx", data=[headings]))
    assert "line of over 1 MB" in refusal(write("file,speaker,label" + ",x" * 15_000_000))
    assert read(write(CLEAN.replace("\n", "," * 16_000 + "\n"))) == EXPECTED


def test_short_rows_under_a_wide_header_take_little_memory(write):
    path = write(",".join(["file", *map(str, range(1999))]) + "\na/one.wav" * 1000)
    tracemalloc.start()
    assert len(read_sounds([path])) == 1
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10_000_000


def test_a_list_of_sounds_needs_only_files(write):
    (bare,) = read_sounds([write("file\na/one.wav")])
    (full,) = read_sounds([write("File;Kind;Speaker\na/one.wav;cough;P1")])
    assert (bare.kind, bare.speaker, full.kind, full.speaker) == (None, None, "cough", "p1")


@pytest.fixture
def listing(write, tmp_path):
    """Writes a manifest with a file of its own before each row."""

    def listing(header, *rows, name="list.csv"):
        for number in range(len(rows)):
            (tmp_path / f"{name}{number}.wav").touch()
        lines = (f"{name}{number}.wav;{row}" for number, row in enumerate(rows))
        return write("\n".join([f"file;speaker;label;{header}", *lines]), name)

    return listing


@pytest.mark.parametrize(
    ("heading", "field", "meanings"),
    [
        ("Task", "task", {"": "vowel", "Sustained /a/": "vowel", "SENTENCES": "sentence"}),
        (
            "task",
            "task",
            {"connected speech": "sentence", "vowel + phrase": "both", "Both": "both"},
        ),
        ("Language", "language", {"": None, "DE": "de", "en_US": "en", "Español": "es"}),
        ("lang", "language", {"English (UK)": "en", "ger": "de", "no": "no", "yue": "yue"}),
        ("CAPE-V Roughness", "roughness", {"n/a": None, "12,5": 12.5, "40/100": 40}),
        ("Breathiness (0-100)", "breathiness", {"0": 0, "100": 100}),
        ("strain", "strain", {"7 mm": 7}),
        ("Visit ID", "visit", {"": None, "May  A": "may a"}),
    ],
)
def test_tasks_languages_ratings_and_visits_as_typed(listing, heading, field, meanings):
    entries = read_manifests([listing(heading, *(f"p;0;{typed}" for typed in meanings))])
    assert [getattr(entry, field) for entry in entries] == list(meanings.values())
    assert not entries[0].columns


@pytest.mark.parametrize(
    ("heading", "rows", "cause"),
    [
        ("task", ["p;0;cough"], "task 'cough'"),
        ("task", ["p;0;vowel i"], "task 'vowel i'"),
        ("language", ["p;0;Germna"], "language 'Germna'"),
        ("language", ["p;0;en/de"], "language 'en/de'"),
        ("strain", ["p;0;101"], "strain '101'"),
        ("roughness", [f"p{n};1;{n % 4}" for n in range(10)], "GRBAS"),
        ("visit", ["p;0;v1", "q;0;V1"], "row 3: the visit 'v1' is also in row 2, with another sp"),
        ("visit", ["p;;v1", "p;0;v1", "p;1;v1"], "also in row 3, with another label"),
    ],
)
def test_doubtful_tasks_languages_ratings_and_visits(listing, heading, rows, cause):
    assert cause in refusal(listing(heading, *rows))


def test_visits_that_are_counted_for_each_person_or_table_stay_apart(listing):
    counted = listing("visit", "p;0;1", "p;0;1", "p;1;2", "q;0;1", "q;0;2", "r;0;1")
    entries = read_manifests([counted, listing("visit", "s;0;1", name="other.csv")])
    assert [e.visit for e in entries] == ["p/1", "p/1", "p/2", "q/1", "q/2", "r/1", "s/1"]
