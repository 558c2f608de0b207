"""Finding stretches of talk by their level alone. The judge says later whether they are speech."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from voxbooth.core.clock import HOP, HOP_S, RATE_HZ, Floats
from voxbooth.listening.levels import CONSTANT_DB, LEAD, mean_db
from voxbooth.listening.noise import NoiseFloor, noise_under, side_level
from voxbooth.model.policy import Listening

Words = Literal["all", "some", "none"]


class Utterance(NamedTuple):
    signal: Floats
    """With its longer pauses shortened. It lives in memory only, and only until it is judged."""
    start_s: float
    end_s: float
    level_db: float
    noise_db: float | None
    interrupted: bool
    words: Words | None = None
    """How much of the sentence that was asked for it holds. None if any speech will do."""
    left_out_s: float = 0.0
    """Of other sound around it and within it."""


class SpeechFinder:
    """Follows one unbroken stream, hop by hop."""

    share_read = 0.0
    """It knows no words."""

    def __init__(
        self, limits: Listening, least_db: float = CONSTANT_DB, near_db: float = CONSTANT_DB
    ) -> None:
        """No sound under `least_db` begins an utterance, and one over `near_db` begins it anew."""
        self.limits, self._least_db, self._near_db = limits, least_db, near_db
        self._hops: list[Floats] = []
        self._levels_db: list[float] = []
        self._before_db: list[float] = []
        self._room_db: float | None = None
        self._peak_db = CONSTANT_DB
        self._first = self._quiet_hops = 0

    @property
    def speaking(self) -> bool:
        return len(self._hops) - self._quiet_hops > self.limits.click_hops

    def spare_hops(self, lag_hops: int) -> int:
        """How many more hops can neither begin `speaking` nor end an utterance."""
        if not self.speaking:
            return 0 if self._hops else self.limits.click_hops
        return (
            min(
                self.limits.ending_hops - self._quiet_hops,
                self.limits.longest_speech_hops - len(self._hops),
            )
            - 1
        )

    def add(self, hop: int, samples: Floats, level_db: float, floor: NoiseFloor) -> None:
        if self._hops and self._peak_db <= self._near_db < level_db:
            self._hops, self._levels_db = [], []
        if not self._hops:
            if level_db <= max(self._least_db, (floor.db or CONSTANT_DB) + self.limits.onset_db):
                return
            self._first, self._peak_db, self._before_db = hop, level_db, floor.nearby()
            self._room_db = side_level(self._before_db)
        self._hops.append(samples.copy())
        self._levels_db.append(level_db)
        self._peak_db = max(self._peak_db, level_db)
        self._quiet_hops = 0 if level_db > self._pause_db() else self._quiet_hops + 1

    def end_if_over(self) -> Iterator[Utterance]:
        spoken_s = (len(self._hops) - self._quiet_hops) * HOP_S
        patience = (
            self.limits.ending_hops
            if spoken_s >= self.limits.shortest_speech_s
            else self.limits.stumbling_hops
        )
        if self._quiet_hops >= patience or len(self._hops) >= self.limits.longest_speech_hops:
            yield from self.end()

    def leave_out(self, from_s: float) -> Iterator[Utterance]:
        """A held vowel began here and has just ended. Only what came before it can be talk."""
        kept = max(0, int((from_s * RATE_HZ - LEAD) / HOP) - self._first - 1)
        del self._hops[kept:], self._levels_db[kept:]
        self._peak_db = max(self._levels_db, default=CONSTANT_DB)
        yield from self.end()

    def end(self, *, interrupted: bool = False) -> Iterator[Utterance]:
        hops, levels_db, pause_db = self._hops, self._levels_db, self._pause_db()
        self._hops, self._levels_db, self._quiet_hops = [], [], 0
        loud = [at for at, level_db in enumerate(levels_db) if level_db > pause_db]
        if len(loud) < self.limits.fragment_hops:
            return
        near_words = {at + later for at in loud for later in range(self.limits.kept_pause_hops + 1)}
        kept = [at for at in range(loud[0], loud[-1] + 1) if at in near_words]
        level_db = mean_db([levels_db[at] for at in kept])
        after_db = levels_db[loud[-1] + 1 :]
        paused = len(after_db) >= self.limits.ending_hops
        yield Utterance(
            np.concatenate([hops[at] for at in kept]),
            start_s=(LEAD + (self._first + loud[0]) * HOP) / RATE_HZ,
            end_s=(LEAD + (self._first + loud[-1] + 1) * HOP) / RATE_HZ,
            level_db=level_db,
            noise_db=noise_under(self._before_db, after_db, level_db, paused=paused),
            interrupted=interrupted and not paused,
        )

    def _pause_db(self) -> float:
        least, most = (self._peak_db - under_db for under_db in self.limits.under_peak_db[::-1])
        over_room = least if self._room_db is None else self._room_db + self.limits.over_room_db
        return min(max(least, over_room), most)
