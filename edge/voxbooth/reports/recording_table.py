"""Recordings as the rows of a spreadsheet, in the columns that `export` has for a visit."""

from collections.abc import Iterable, Iterator, Sequence

from voxbooth.core.records import Recording
from voxbooth.reports.printout import longest_vowel_s
from voxbooth.reports.recordings import Scored
from voxbooth.reports.spreadsheet import LATER_FIELDS, MEASURES, Cell, as_text, later_cells

_FIGURES = (
    *("score", "threshold", *MEASURES, "roughness", "breathiness", "strain"),
    *("speech_cpps_db", "speech_f0_hz", "speech_s", "phonations"),
)
_LATER = [name for name in LATER_FIELDS if name in Recording.__struct_fields__]


def recording_rows(batch: Iterable[Scored]) -> Iterator[Sequence[Cell]]:
    yield (
        *("file", "verdict", "reason", *_FIGURES, "longest_vowel_s", "findings"),
        *("basis", "language", "speech_reason", "model", "error", *_LATER),
    )
    for scored in batch:
        result = scored.result
        yield (
            *(as_text(result.file), as_text(result.verdict), result.reason),
            *(getattr(result, name) for name in _FIGURES),
            *(longest_vowel_s(scored.takes), " ".join(result.findings), " ".join(result.basis)),
            *(result.language, result.speech_reason, as_text(result.model), as_text(result.error)),
            *later_cells(result, _LATER),
        )
