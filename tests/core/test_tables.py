from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from voxbooth.core import tables

PRINTED = st.characters(categories=("L", "N", "P", "S", "Zs"))


@settings(max_examples=150)
@given(st.text(PRINTED, min_size=1))
@example("Clinic №1")
@example("auffällig,Überweisung ✓")
@example("Ã©Ã©Ã© ✓✓✓✓")
def test_valid_utf8_is_read_as_utf8(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert tables._decode(Path("file"), f"a,{text}".encode(encoding)) == f"a,{text}"


@pytest.mark.parametrize("text", ["Code;Befund\n1;auffällig", "code,grupo\n1,Señal\n", "é,ü"])
def test_what_windows_saves_is_read_too(text):
    assert tables._decode(Path("file"), text.encode("cp1252")) == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_too_many_rows_are_refused_before_any_is_read(monkeypatch, end):
    monkeypatch.setattr(tables, "MAX_ROWS", 5)
    assert (
        len(tables.read_sheets(Path("file"), {}, (f"a,b{end}" * 5 + f",{end}" * 4).encode())[""])
        == 5
    )
    monkeypatch.delattr(tables, "_decode")
    with pytest.raises(tables.TableError, match="over 5 rows"):
        tables.read_sheets(Path("file"), {}, (f"a,b{end}" * 6).encode())
