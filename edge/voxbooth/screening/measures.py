"""The measures that clinicians read, for one take."""

from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import RATE_HZ, WINDOW, Floats
from voxbooth.features import frames, spectrum
from voxbooth.features.analysis import FRAMES_PER_HOP
from voxbooth.features.cycles import perturbation
from voxbooth.screening.take import Take

# A correlation of 0.6 at the period. Noise through the formants of a whisper stays below it.
_VOICED_HNR_DB = 2.0
_FEWEST_VOICED = 0.25
_SAME_PITCH_OCTAVES = 0.4
_CYCLE_FRAMES = 2 * RATE_HZ // spectrum.STEP
# Where the first frame's middle step starts in its window.
_FRAME_OFFSET = (
    WINDOW
    - (spectrum.FRAMES_PER_WINDOW - 1) * spectrum.STEP
    - (spectrum.FRAME + spectrum.STEP) // 2
)


class Measures(NamedTuple):
    f0_hz: float | None = None
    f0_sd_hz: float | None = None
    cpps_db: float | None = None
    hnr_db: float | None = None
    jitter_percent: float | None = None
    shimmer_percent: float | None = None


def measure(take: Take, signal: Floats) -> Measures:
    """Measure the scored windows of a take, whose audio is `signal`."""
    table = _frame_table(take)
    table_rows = table[~np.isnan(table[:, 0])]
    quality = Measures(
        cpps_db=round(float(table_rows[:, frames.CPPS_DB].mean()), 1),
        hnr_db=round(float(table_rows[:, frames.HNR_DB].mean()), 1),
    )
    voiced = table[:, frames.HNR_DB] > _VOICED_HNR_DB
    if voiced.sum() < _FEWEST_VOICED * len(table_rows):
        return quality
    octaves = table[:, frames.PITCH_OCTAVES]
    usual = np.sort(octaves[voiced])[voiced.sum() // 2]
    # Octave jumps, the voice's or the tracker's, would be all that the spread shows.
    held = voiced & (np.abs(octaves - usual) < _SAME_PITCH_OCTAVES)
    f0_hz = np.where(held, np.exp2(octaves), np.float32("nan"))
    # The middle of the vowel, as clinicians take it.
    first = max(0, (len(f0_hz) - _CYCLE_FRAMES) // 2)
    cycles = perturbation(
        signal[_FRAME_OFFSET + first * spectrum.STEP :],
        f0_hz[first : first + _CYCLE_FRAMES],
        spectrum.STEP,
    )
    return quality._replace(
        f0_hz=round(float(2**usual), 1),
        f0_sd_hz=round(float(f0_hz[held].std()), 2),
        jitter_percent=cycles and round(cycles.jitter_percent, 2),
        shimmer_percent=cycles and round(cycles.shimmer_percent, 2),
    )


def _frame_table(take: Take) -> Floats:
    """Return one row for each frame from the first scored window on; NaN inside voice breaks."""
    starts = (np.array([at.window for at in take.scored]) - take.scored[0].window) * FRAMES_PER_HOP
    places = starts[:, None] + np.arange(spectrum.FRAMES_PER_WINDOW)
    table = np.full((places[-1, -1] + 1, frames.COLUMNS), np.nan, np.float32)
    table[places] = [at.heard.frames for at in take.scored]
    return table
