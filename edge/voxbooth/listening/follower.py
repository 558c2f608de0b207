"""Finding a known sentence in all that is heard at the prompt, and knowing when it is over.

Whenever there are new frames, the sentence's template is aligned to everything heard so far. The
reading is over as soon as the whole matches and so does its last word. If it falls silent before
that, the reader is waited for. Only the sound under the alignment is handed on.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from voxbooth.core.clock import HOP, HOP_S, RATE_HZ, Floats
from voxbooth.listening.alignment import Alignment
from voxbooth.listening.levels import CONSTANT_DB, LEAD, mean_db
from voxbooth.listening.noise import NoiseFloor
from voxbooth.listening.pauses import Mask, runs, spliced, widened
from voxbooth.listening.speech import Utterance, Words
from voxbooth.listening.transcript import SLICE_S, Encode, Transcript
from voxbooth.model.policy import Following
from voxbooth.model.templates import Template

_SPARE_HOPS = 2
_ROOM_SLICES = round(1.5 / SLICE_S)
_FEWEST_ROOM_SLICES = 3


class Follower:
    """Follows one unbroken stream hop by hop, as a SpeechFinder does.

    `vowel_db` is the level at which the reader held their vowel.
    """

    def __init__(
        self, template: Template, encode: Encode, limits: Following, vowel_db: float
    ) -> None:
        self._template, self._least_match = template.frames, template.least_match
        self._encode, self._limits, self._vowel_db = encode, limits, vowel_db
        self._active_s: float | None
        """When there was last a sound near the microphone, or a further word."""
        self._word_s: float | None
        self._begin_anew()

    @property
    def speaking(self) -> bool:
        return self._active_s is not None

    def spare_hops(self, lag_hops: int) -> int:
        """Return how many more hops can wait, if `share_read` may be `lag_hops` late."""
        heard = self._heard
        if not self.speaking:
            return max(_SPARE_HOPS, lag_hops)
        if self._match():
            return 0
        # Sound that has no frames yet may hold the last word.
        is_followed = len(heard) == len(heard.sounding)
        since_s = 0.0 if is_followed else self._now_s - self._time_s(heard.sounding[-1] + 1)
        return min(lag_hops, int((self._limits.after_s - since_s) / HOP_S))

    def add(self, hop: int, samples: Floats, level_db: float, floor: NoiseFloor) -> None:
        heard = self._heard
        if not heard.slices:
            self._origin_s, heard.room_db = (LEAD + hop * HOP) / RATE_HZ, floor.db
        known = len(heard.slices)
        heard.add(samples)
        if max(heard.levels_db[known:]) > self._vowel_db - self._limits.near_db:
            self._active_s = self._now_s
        self._follow()

    def was_reading(self, at_s: float) -> bool:
        """Say whether words of the sentence were read so shortly before that they may go on."""
        return self._word_s is not None and at_s - self._word_s < self._limits.patience_s

    def end_if_over(self) -> Iterator[Utterance]:
        limits, now_s = self._limits, self._now_s
        if self._is_finished():  # The latest sound may yet show that it only seemed so.
            self._heard.flush()
            self._follow()
        is_silent = self._active_s is not None and now_s - self._active_s >= limits.patience_s
        if is_silent or self._is_finished() or now_s - self._origin_s >= limits.longest_s:
            yield from self.end()

    def leave_out(self, from_s: float) -> Iterator[Utterance]:
        """Somebody began anew here with a held vowel, so only a whole reading before it counts."""
        yield from (found for found in self.end() if found.words == "all")

    def end(self, *, interrupted: bool = False) -> Iterator[Utterance]:
        """Yield the reading or, failing that, whatever may have been a try at it."""
        self._heard.flush()
        self._follow()
        found = self._utterance(interrupted and not self._ends_well())
        self._begin_anew()
        if found:
            yield found

    def _begin_anew(self) -> None:
        least_db = self._vowel_db - self._limits.unheard_db
        self._heard = Transcript(self._encode, self._limits, least_db)
        self._origin_s = 0.0
        self._alignment: Alignment | None = None
        self._aligned_frames = 0
        self._active_s = self._word_s = None
        self.share_read = 0.0
        """How much of the sentence has been recognised, from its beginning on."""

    @property
    def _now_s(self) -> float:
        return self._time_s(len(self._heard.slices))

    def _time_s(self, slices: int) -> float:
        return self._origin_s + slices * SLICE_S

    def _follow(self) -> None:
        if len(self._heard) == self._aligned_frames:
            return
        self._aligned_frames = len(self._heard)
        self._alignment = Alignment(self._template, self._heard.frames, self._limits)
        beginnings = self._alignment.best_beginnings
        leads = beginnings - self._least_match * np.arange(len(beginnings))
        share = float(leads.argmax() / len(self._template))
        if leads.max() >= self._limits.least_lead and share > self.share_read:
            self.share_read = share
            self._active_s = self._word_s = self._now_s

    def _match(self) -> Alignment | None:
        """Return the alignment, if it is good enough to be a reading."""
        alignment = self._alignment
        return alignment if alignment and alignment.mean_gain >= self._least_match else None

    def _ends_well(self) -> bool:
        """Say whether the last words match nearly as well as the others, and so were said."""
        if (match := self._match()) is None:
            return False
        least = self._limits.least_ending * np.sort(match.gains)[3 * len(match.gains) // 4]
        return all(match.gains[-count:].mean() >= least for count in self._limits.ending_slices)

    def _is_finished(self) -> bool:
        if (match := self._match()) is None:
            return False
        since_s = self._now_s - self._time_s(self._heard.sounding[match.places[-1]] + 1)
        return since_s >= (self._limits.after_s if self._ends_well() else self._limits.patience_s)

    def _utterance(self, interrupted: bool) -> Utterance | None:
        heard, limits = self._heard, self._limits
        levels_db = np.array(heard.levels_db, np.float32)
        near = levels_db > self._vowel_db - limits.near_db
        words: Words = "some" if self.share_read >= limits.least_share else "none"
        if match := self._match():
            words, kept = "all", self._under(match)
        elif words == "some" and near.sum() * SLICE_S < limits.shortest_s:
            kept = self._sounding()
        elif near.sum() * SLICE_S >= limits.shortest_s:
            kept = widened(near, 2)
        else:
            return None
        first, last = np.flatnonzero(kept)[[0, -1]].tolist()
        before_db = levels_db[:first][~near[:first]][-_ROOM_SLICES:]
        return Utterance(
            spliced(np.array(heard.slices), kept),
            start_s=self._time_s(first),
            end_s=self._time_s(last + 1),
            level_db=mean_db(levels_db[kept].tolist()),
            noise_db=_room_db(before_db, levels_db[last + 2 :]),
            interrupted=interrupted,
            words=words,
            left_out_s=float(np.sum(near & ~kept)) * SLICE_S,
        )

    def _sounding(self) -> Mask:
        return np.bincount(self._heard.sounding, minlength=len(self._heard.slices)) > 0

    def _under(self, match: Alignment) -> Mask:
        """Say for each slice whether it belongs to the reading."""
        slices = np.array(self._heard.sounding)[match.places]
        kept = np.zeros(len(self._heard.slices), bool)
        for burst in runs(widened(self._sounding(), 1)):
            inside = (slices >= burst.start) & (slices < burst.stop)
            # A word that was left unsaid is laid over whatever is nearest, such as a cough.
            if inside.any() and match.gains[inside].max() >= self._least_match:
                kept[slices[inside]] = True
                # The template cannot know how long this reader draws a sound out.
                for start, stop in pairwise([burst.start, *slices[inside], burst.stop - 1]):
                    if (stop - start) * SLICE_S <= self._limits.drawl_s:
                        kept[start : stop + 1] = True
        return kept


def _room_db(before_db: Floats, after_db: Floats) -> float | None:
    """Return the quieter side's level, since talk on one side was not there during the reading."""
    sides = [
        np.sort(side)[3 * len(side) // 10]
        for side in (before_db, after_db)
        if len(side) >= _FEWEST_ROOM_SLICES
    ]
    return float(min(sides)) if sides and min(sides) > CONSTANT_DB else None
