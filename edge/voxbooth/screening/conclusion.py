"""From a visit's takes to its one result."""

from collections.abc import Sequence

from voxbooth.core.records import REFER, RETRY, TYPICAL, Phonation, Result, Sentence, Visit

_OF_ANY_TAKE = (
    *("booth", "time", "clock_synced", "run", "seq", "format"),
    *("verdict", "reason", "threshold", "model", "participant", "microphone", "calibration"),
)
_OF_SENTENCE = (
    *("basis", "score", "threshold", "calibration"),
    *("severity", "roughness", "breathiness", "strain"),
)


def conclude(takes: Sequence[Phonation | Sentence], language: str | None = None) -> Visit:
    """Take them oldest first. Only the first answered vowel and sentence count."""
    vowels = [take for take in takes if isinstance(take, Phonation)]
    vowel = next((take for take in vowels if take.verdict != RETRY), None)
    deciding = vowel or vowels[-1]
    # The measures of a spoilt take describe its fault, and not the voice.
    names = Result.__struct_fields__ if vowel else _OF_ANY_TAKE
    fields = {name: getattr(deciding, name) for name in names}
    fields |= {
        "id": deciding.visit or deciding.id,
        "start_s": takes[0].start_s,
        "end_s": takes[-1].end_s,
        "basis": ("vowel",) if vowel else (),
    }
    sentence = next((take for take in takes if isinstance(take, Sentence) and take.basis), None)
    if vowel and sentence:
        fields |= {name: getattr(sentence, name) for name in _OF_SENTENCE}
        fields |= {
            "verdict": REFER if fields["score"] >= fields["threshold"] else TYPICAL,
            "speech_cpps_db": sentence.cpps_db,
            "speech_f0_hz": sentence.f0_hz,
        }
    return Visit(**fields, takes=tuple(take.id for take in takes), language=language)
