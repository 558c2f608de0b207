"""What has been heard since a prompt: the audio in 40 ms slices, and the encoder's frames of it.

Pauses get no frames, so the encoder hears a halting reader as it would a fluent one, and a
quiet room costs nothing. All of it lives in memory only.
"""

from collections.abc import Callable

import numpy as np

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.features import log_mel
from voxbooth.listening.alignment import contrasted
from voxbooth.listening.levels import CONSTANT_DB
from voxbooth.listening.pauses import voice_band_db
from voxbooth.model.policy import Following

SLICE = 4 * log_mel.STEP
SLICE_S = SLICE / RATE_HZ

Encode = Callable[[Floats], Floats]
"""From a signal to the encoder's frames, which are 20 ms apart."""

# The encoder is run on this many new slices, with some before and after them to go by.
_NEW_SLICES, _EARLIER_SLICES, _LATER_SLICES = 10, 14, 2
_PAUSE_SLICES = 4
_ROOM_SLICES = round(5 / SLICE_S)
# Unbroken speech has no pause, so only the very faintest slices are taken for the room.
_ROOM_SHARE = 0.05
_SETTLED_SLICES = round(0.5 / SLICE_S)
_PEAK_FALL_DB = 20 * SLICE_S


class Transcript:
    """Nothing under `least_db` gets frames."""

    def __init__(self, encode: Encode, limits: Following, least_db: float = CONSTANT_DB) -> None:
        self._encode, self._limits, self._least_db = encode, limits, least_db
        self.room_db: float | None = None
        """The room's level before the prompt, if it is known."""
        self._rest = np.empty(0, np.float32)
        self._peak_db = CONSTANT_DB
        self._frames: list[Floats] = []
        self.slices: list[Floats] = []
        self.levels_db: list[float] = []
        self.sounding: list[int] = []
        """The slices that are no pause. Frame n is that of slice `sounding[n]`."""

    def __len__(self) -> int:
        """Return how many frames there are."""
        return len(self._frames)

    @property
    def frames(self) -> Floats:
        """Ready for an `Alignment`."""
        return contrasted(np.array(self._frames, np.float32, ndmin=2))

    def add(self, samples: Floats) -> None:
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) // SLICE * SLICE
        rows, self._rest = samples[:whole].reshape(-1, SLICE), samples[whole:]
        for row, level_db in zip(rows, voice_band_db(rows).tolist(), strict=True):
            self._peak_db = max(level_db, self._peak_db - _PEAK_FALL_DB)
            if level_db > self._pause_db():
                self.sounding.append(len(self.slices))
            self.slices.append(row)
            self.levels_db.append(level_db)
            if len(self.sounding) - len(self) >= _NEW_SLICES + _LATER_SLICES:
                self._encode_up_to(len(self.sounding) - _LATER_SLICES)
            elif self.sounding and len(self.slices) - self.sounding[-1] > _PAUSE_SLICES:
                self.flush()

    def flush(self) -> None:
        """Give the latest sound its frames, without waiting for more."""
        if len(self) < len(self.sounding):
            self._encode_up_to(len(self.sounding))

    def _pause_db(self) -> float:
        limits, rooms_db = self._limits, [] if self.room_db is None else [self.room_db]
        if len(self.levels_db) >= _SETTLED_SLICES:
            recent_db = sorted(self.levels_db[-_ROOM_SLICES:])
            rooms_db.append(recent_db[int(len(recent_db) * _ROOM_SHARE)])
        room_db = min(rooms_db, default=CONSTANT_DB)
        return max(
            room_db + limits.over_room_db, self._peak_db - limits.under_peak_db, self._least_db
        )

    def _encode_up_to(self, stop: int) -> None:
        start = max(0, len(self) - _EARLIER_SLICES)
        signal = np.concatenate([self.slices[at] for at in self.sounding[start:]])
        frames = self._encode(np.pad(signal, (0, log_mel.FRAME - log_mel.STEP), "reflect"))
        pairs = frames[::2] + frames[1::2]
        self._frames.extend(pairs[len(self) - start : stop - start])


def frames_of_reading(signal: Floats, encode: Encode, limits: Following) -> Floats:
    """Return the frames of a whole recording, as they would be at a prompt."""
    transcript = Transcript(encode, limits)
    levels_db = voice_band_db(signal[: len(signal) // SLICE * SLICE].reshape(-1, SLICE))
    transcript.room_db = float(np.quantile(levels_db, _ROOM_SHARE))
    transcript.add(signal)
    transcript.flush()
    return transcript.frames
