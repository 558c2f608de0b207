"""The ratings and measures that the pages for clinicians show, and how each is drawn."""

from typing import Literal, NamedTuple

from voxbooth.core.records import Outcome

Heard = Literal["vowel", "sentence", "both"]


class Quantity(NamedTuple):
    key: str
    """The name of the field that holds it in a `Recording`."""
    name: str
    layout: str
    unit: str
    scale: tuple[float, float]
    by_ratio: bool = False
    """Whether it varies in proportion to its size, so that a change is a factor."""
    harmless: Literal["below", "above"] | None = None
    """The side of the healthy range that is no sign of a disorder."""
    by_sex: bool = False
    """Whether women's and men's ranges lie so far apart that one for both would mean nothing."""


RATINGS = (
    Quantity("severity", "Overall severity", ".0f", "", (0, 100)),
    Quantity("roughness", "Roughness", ".0f", "", (0, 100)),
    Quantity("breathiness", "Breathiness", ".0f", "", (0, 100)),
    Quantity("strain", "Strain", ".0f", "", (0, 100)),
)
OF_VOWEL = (
    Quantity("cpps_db", "Cepstral peak (CPPS)", ".1f", "dB", (0, 25), harmless="above"),
    Quantity("hnr_db", "Harmonics-to-noise ratio", ".1f", "dB", (0, 40), harmless="above"),
    Quantity("jitter_percent", "Jitter", ".2f", "%", (0, 3), by_ratio=True, harmless="below"),
    Quantity("shimmer_percent", "Shimmer", ".2f", "%", (0, 15), by_ratio=True, harmless="below"),
    Quantity("f0_hz", "Pitch (f0)", ".0f", "Hz", (50, 400), by_ratio=True, by_sex=True),
    Quantity(
        "f0_sd_hz", "Its standard deviation", ".1f", "Hz", (0, 15), by_ratio=True, harmless="below"
    ),
)
OF_SPEECH = (
    Quantity("speech_cpps_db", "CPPS without the pauses", ".1f", "dB", (0, 25), harmless="above"),
    Quantity("speech_f0_hz", "Speaking pitch", ".0f", "Hz", (50, 400), by_ratio=True, by_sex=True),
)
FOR_CLINICIANS = (
    Quantity("avqi", "AVQI 03.01", ".2f", "", (0, 10)),
    Quantity("max_phonation_s", "Longest vowel on one breath", ".1f", "s", (0, 40)),
    Quantity("lowest_hz", "Lowest note", ".0f", "Hz", (50, 400)),
    Quantity("highest_hz", "Highest note", ".0f", "Hz", (100, 1500)),
    Quantity("range_semitones", "Pitch range", ".1f", "semitones", (0, 48)),
    Quantity("level_db_spl", "Level of the vowel", ".0f", "dB SPL", (40, 110)),
    Quantity("speech_level_db_spl", "Level of the speech", ".0f", "dB SPL", (40, 110)),
    Quantity("distance_cm", "Distance for these levels", "g", "cm", (0, 100)),
)
"""The measures that take no part in the verdict, and have no healthy range here."""
SCORE = Quantity("score", "Score", ".2f", "", (0, 1))


def value_of(outcome: Outcome, key: str) -> float | None:
    """Return an outcome's figure, or None if it lacks it, as a single take lacks speech's."""
    value: float | None = getattr(outcome, key, None)
    return value


def rated_from(outcome: Outcome) -> Heard:
    """Return the tasks that the ratings rest on. Speech counts there in any language."""
    if value_of(outcome, "speech_cpps_db") is None:
        return "vowel"
    return "sentence" if outcome.score is None else "both"
