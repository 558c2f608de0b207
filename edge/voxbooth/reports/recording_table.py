"""Recordings as the rows of a spreadsheet, in the columns that `export` has for a visit."""

from collections.abc import Iterable, Iterator, Sequence

from voxbooth.reports.printout import longest_vowel_s
from voxbooth.reports.recordings import Scored
from voxbooth.reports.spreadsheet import MEASURES, Cell, as_text

_FIGURES = (
    *("score", "threshold", *MEASURES, "roughness", "breathiness", "strain"),
    *("speech_cpps_db", "speech_f0_hz", "speech_s", "phonations"),
)


def recording_rows(batch: Iterable[Scored]) -> Iterator[Sequence[Cell]]:
    yield (
        *("file", "verdict", "reason", *_FIGURES, "longest_vowel_s", "findings"),
        *("basis", "language", "speech_reason", "model", "error"),
    )
    for scored in batch:
        result = scored.result
        yield (
            *(as_text(result.file), as_text(result.verdict), result.reason),
            *(getattr(result, name) for name in _FIGURES),
            *(longest_vowel_s(scored.takes), " ".join(result.findings), " ".join(result.basis)),
            *(result.language, result.speech_reason, as_text(result.model), as_text(result.error)),
        )
