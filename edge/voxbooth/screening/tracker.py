"""Finding held vowels in a 25 kHz stream.

The gate says which windows hold a vowel. Levels say where the sound around those windows begins
and ends. Every limit is relative to the sound or to the room, so the gain does not matter.
"""

from collections.abc import Callable, Iterator
from itertools import takewhile

from voxbooth.audio.ring import RingBuffer
from voxbooth.core.clock import HOP, HOP_S, RATE_HZ, WINDOW, Floats, count_windows
from voxbooth.features.analysis import Analyser, Windows
from voxbooth.features.front_end import BATCH_WINDOWS
from voxbooth.screening.levels import (
    CONSTANT_DB,
    LEAD,
    TICK,
    TICK_S,
    TICKS_PER_HOP,
    TICKS_PER_WINDOW,
    Levels,
    mean_db,
    middle,
)
from voxbooth.screening.noise import NoiseFloor, noise_under, side_level
from voxbooth.screening.take import CERTAINTY, STEADY_SHARE, Heard, Scored, Take

LONGEST_S = 60.0
FEWEST_WINDOWS = 3

_WAKE_DB = 5  # over the floor
_EDGE_DB = 8  # A window whose first or last tick is this far down straddles an onset or offset.
_SILENT_DB = 15  # under the vowel
_VOWEL = 0.5
_CERTAIN = 0.99
_BRIDGE_TICKS = round(0.36 / TICK_S)  # A shorter silence is a voice break.
# Long enough for a bridged break and the first whole window after it.
_PATIENCE_WINDOWS = round(0.9 / HOP_S)
_LOOK_BACK_TICKS = round(1.5 / TICK_S)
_SPOILT_WINDOWS = 10  # of another vowel, or of one in loud noise, are an attempt too

Found = Scored | Take
"""A window to report, or the take that the windows before it belonged to."""


class Tracker:
    """Follows one unbroken stream. `assess` runs the model on a batch of windows."""

    def __init__(self, assess: Callable[[Windows], list[Heard]], floor: NoiseFloor) -> None:
        self._assess = assess
        self._ring = RingBuffer(BATCH_WINDOWS * HOP + WINDOW)
        self._analyser = Analyser()
        self._next_window = 0
        self._heard: dict[int, Heard] = {}
        self._endless_db: float | None = None
        self._faded_windows = 0
        self.floor = floor
        self.levels = Levels()
        self.take: Take | None = None

    def feed(self, samples: Floats) -> Iterator[Found]:
        for start in range(0, len(samples), BATCH_WINDOWS * HOP):
            self._ring.write(samples[start : start + BATCH_WINDOWS * HOP])
            self.levels.catch_up(self._ring)
            available = count_windows(self._ring.written)
            while self._next_window < available:
                yield from self._step(self._next_window, available)
                self._next_window += 1
            self._heard = {}

    def end(self, *, interrupted: bool) -> Iterator[Found]:
        """The stream stops here."""
        if self.take:
            self.take.interrupted = interrupted
            yield from self._close(self.take, self.levels.ticks, paused=False, at_edge=True)

    def _step(self, window: int, available: int) -> Iterator[Found]:
        ticks = self.levels.window(window)
        level = middle(ticks)
        self._watch_endless_sound(level)
        take = self.take
        if take:
            stop = window * HOP + WINDOW
            take.hops.append(self._ring.span(stop - HOP, stop).copy())
        if self._is_loud(level) and is_unbroken(ticks, level):
            heard = self._listen(window, available)
            if take and self._is_another_sound(take, window, level, heard):
                yield from self._close(take, window * TICKS_PER_HOP, paused=False)
                take = None
            if heard.any_vowel >= _VOWEL:
                take = self.take = take or self._open(window, level)
                take.add(window, level, heard)
                yield from self._report(take)
        if take:
            yield from self._close_if_over(take, window)
        else:
            self.floor.add(mean_db(ticks[:TICKS_PER_HOP]))

    def _is_loud(self, level_db: float) -> bool:
        floor = self._endless_db if self._endless_db is not None else self.floor.db
        return level_db > (CONSTANT_DB if floor is None else floor) + _WAKE_DB

    def _listen(self, window: int, available: int) -> Heard:
        """Assess a window, and in the same batch any backlog that is as loud."""
        if window not in self._heard:
            stop = window + 1
            while stop < available and self._is_loud(middle(self.levels.window(stop))):
                stop += 1
            signal = self._ring.span(window * HOP, (stop - 1) * HOP + WINDOW)
            heard = self._assess(self._analyser.windows(signal, window))
            self._heard = dict(enumerate(heard, window))
        return self._heard[window]

    def _is_another_sound(self, take: Take, window: int, level_db: float, heard: Heard) -> bool:
        """Say whether a window starts something new, though it is near enough to be bridged."""
        if not take.announced and level_db > take.level_db + _SILENT_DB:
            return True  # What passed for a vowel was the background of this one.
        # A quick breath between /a/ and /i/.
        if take.is_open_vowel:
            changed = len(take.scored) >= _SPOILT_WINDOWS and heard.other_vowel >= CERTAINTY
        else:
            changed = take.other_vowel_windows >= _SPOILT_WINDOWS and heard.open_vowel >= _CERTAIN
        pause = self.levels.between(take.end_tick, window * TICKS_PER_HOP) if changed else []
        return any(level < _silence_db(take.level_db, take.room_db) for level in pause)

    def _open(self, window: int, level_db: float) -> Take:
        before = self.floor.nearby()
        start = window * TICKS_PER_HOP
        earlier = self.levels.between(start - _LOOK_BACK_TICKS, start)
        missed = _sounding(earlier[::-1], _silence_db(level_db, side_level(before)))
        if missed < _LOOK_BACK_TICKS:
            # A rough start that the gate missed is the voice and not the room.
            before = before[: max(0, len(before) - missed // TICKS_PER_HOP)]
        return Take(
            first_window=window,
            last_window=window,
            level_db=level_db,
            onset_tick=start - missed,
            before_db=before,
            room_db=side_level(before),
            hops=[self._ring.span(window * HOP, window * HOP + WINDOW).copy()],
        )

    def _report(self, take: Take) -> Iterator[Scored]:
        """Hold windows back until the sound is plainly a vowel, as a syllable can pass for one."""
        if not take.announced and take.scored:
            share = take.vowel_ticks / (take.end_tick - take.onset_tick)
            enough = len(take.scored) >= max(FEWEST_WINDOWS, take.unscored_windows)
            certain = take.scored[-1].heard.open_vowel >= _CERTAIN
            take.announced = share >= STEADY_SHARE and take.is_voice and (enough or certain)
        if take.announced:
            yield from take.scored[take.reported :]
            take.reported = len(take.scored)

    def _close_if_over(self, take: Take, window: int) -> Iterator[Take]:
        now = window * TICKS_PER_HOP + TICKS_PER_WINDOW
        if (now - take.onset_tick) * TICK_S > LONGEST_S and window == take.last_window:
            take.endless = True
            self._endless_db = take.level_db
            yield from self._close(take, now, paused=False)
        elif now - take.end_tick >= _BRIDGE_TICKS:
            latest = self.levels.between(now - _BRIDGE_TICKS, now)
            # All but a click or two.
            paused = sorted(latest)[-3] < _silence_db(take.level_db, take.room_db)
            if paused or window - take.last_window >= _PATIENCE_WINDOWS:
                yield from self._close(take, now, paused=paused)

    def _close(
        self, take: Take, now: int, *, paused: bool, at_edge: bool = False
    ) -> Iterator[Take]:
        self.take = None
        later = self.levels.between(take.end_tick, now)
        offset = take.end_tick + _sounding(later, _silence_db(take.level_db, take.room_db))
        runs_to_edge = at_edge and offset == now
        take.end_s = (self._ring.written if runs_to_edge else LEAD + offset * TICK) / RATE_HZ
        # With no offset in sight, what follows the vowel may be a noise nearly as loud as it.
        drowned = offset == now and not at_edge
        after = self.levels.hops(take.end_tick if drowned else offset, now)
        take.noise_db = noise_under(take.before_db, after, paused=paused)
        spoilt = take.unscored_windows >= _SPOILT_WINDOWS and take.is_steady and take.is_voice
        if take.announced or spoilt:
            yield take

    def _watch_endless_sound(self, level_db: float) -> None:
        """Ignore a sound that outlasted every visitor, until it has been away for a while."""
        if self._endless_db is not None:
            faded = level_db < self._endless_db - _EDGE_DB
            self._faded_windows = self._faded_windows + 1 if faded else 0
            if self._faded_windows >= _PATIENCE_WINDOWS:
                self._endless_db = None


def is_unbroken(ticks_db: list[float], level_db: float) -> bool:
    """Say whether a window is free of onsets, offsets and voice breaks."""
    edges_db = min(ticks_db[0], ticks_db[-1])
    return edges_db > level_db - _EDGE_DB and min(ticks_db) > level_db - _SILENT_DB


def _silence_db(vowel_db: float, room_db: float | None) -> float:
    """Return the level under which the vowel has stopped. A loud room raises it."""
    if room_db is None or room_db > vowel_db - _WAKE_DB:
        return vowel_db - _SILENT_DB
    return max(vowel_db - _SILENT_DB, (vowel_db + room_db) / 2)


def _sounding(ticks_db: list[float], silence_db: float) -> int:
    return sum(1 for _ in takewhile(lambda level: level > silence_db, ticks_db))
