"""Finding held vowels in a 25 kHz stream.

The gate says which windows hold a vowel. Levels say where the sound around those windows begins
and ends. Where a judge will hear each take, any voice-like sound that is held becomes one too, so
that a voice which the gate dislikes is not met with silence.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile

from voxbooth.audio.ring import RingBuffer
from voxbooth.core.clock import HOP, HOP_S, RATE_HZ, WINDOW, Floats, count_windows
from voxbooth.features import frames
from voxbooth.features.analysis import Analyser, Windows
from voxbooth.features.front_end import BATCH_WINDOWS
from voxbooth.features.summary import VOICED_HNR_DB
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
from voxbooth.screening.speech import SpeechFinder, Utterance
from voxbooth.screening.take import CERTAINTY, SPOILT_WINDOWS, STEADY_SHARE, Heard, Scored, Take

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
_SUSTAINED_WINDOWS = 8  # 0.7 s
_SYLLABLE_WINDOWS = 5  # A drawn-out syllable can fill this many, so no fewer are shown.
_OVERLAPPING_WINDOWS = 3  # So many later windows share sound with each one.
_FAINTLY_A_VOWEL = 0.05
_VOICE_OCTAVES = (5.5, 9.1)  # 45 to 550 Hz
# Until the room has been heard, a fainter sound that the gate dislikes is taken for the room.
_CLOSE_DBFS = -45
_LONGEST_DISLIKED_WINDOWS = round(8 / HOP_S)

Found = Scored | Take | Utterance
"""A window to report, the take that the windows before it belonged to, or a stretch of talk."""


class Tracker:
    """Follows one unbroken stream. `assess` runs the model on a batch of windows."""

    def __init__(self, assess: Callable[[Windows], list[Heard]], floor: NoiseFloor) -> None:
        self._assess = assess
        self._ring = RingBuffer((BATCH_WINDOWS + 4 * _SUSTAINED_WINDOWS) * HOP + WINDOW)
        self._run: deque[Scored] = deque(maxlen=_SUSTAINED_WINDOWS)
        self._analyser = Analyser()
        self._next_window = 0
        self._heard: dict[int, Heard] = {}
        self._endless_db: float | None = None
        self._faded_windows = 0
        self.floor = floor
        self.levels = Levels()
        self.take: Take | None = None
        self.judged = False
        """Whether a judge will hear each take, so that doubtful ones may be handed on."""
        self.speech: SpeechFinder | None = None
        """Talk is followed, and kept in memory, only while this is set."""

    def feed(self, samples: Floats, *, may_wait: bool = False) -> Iterator[Found]:
        """With `may_wait`, windows that can yield nothing yet are left for a cheaper batch."""
        for start in range(0, len(samples), BATCH_WINDOWS * HOP):
            self._ring.write(samples[start : start + BATCH_WINDOWS * HOP])
            self.levels.catch_up(self._ring)
            if not may_wait or self._ring.written >= self._due(self._spare_windows()):
                yield from self.catch_up()

    def catch_up(self) -> Iterator[Found]:
        available = count_windows(self._ring.written)
        while self._next_window < available:
            yield from self._step(self._next_window, available)
            self._next_window += 1
        self._heard = {}

    @property
    def due_s(self) -> float:
        """The time in the stream before which nothing can be found, whatever is heard."""
        spare = self._spare_windows()
        latest = self.levels.window(self._next_window - 1) if self._next_window else []
        if latest and not (self.take or self.speech or self._is_loud(mean_db(latest))):
            spare += _OVERLAPPING_WINDOWS  # A voice that begins now leaves these broken.
        return self._due(spare) / RATE_HZ

    def end(self, *, interrupted: bool) -> Iterator[Found]:
        """The stream stops here."""
        if self.take:
            self.take.interrupted = interrupted
            yield from self._close(self.take, self.levels.ticks, paused=False, at_edge=True)
        if self.speech:
            yield from self.speech.end(interrupted=interrupted)

    def _due(self, spare_windows: int) -> int:
        return (self._next_window + spare_windows) * HOP + WINDOW

    def _spare_windows(self) -> int:
        """Return how many of the next windows can neither be reported nor end an attempt."""
        take, run, window = self.take, self._run, self._next_window
        if not self.judged or (take and take.sustained):
            return 0
        spare = [_SYLLABLE_WINDOWS]
        if run and window - run[-1].window <= _OVERLAPPING_WINDOWS:
            spare.append(_SUSTAINED_WINDOWS - len(run))
        if take:
            spare.append(_SYLLABLE_WINDOWS - len(take.scored))
            spare.append(take.first_window + _BRIDGE_TICKS // TICKS_PER_HOP - window)
        if self.speech:
            spare.append(self.speech.spare_hops if window else 0)  # The first brings four hops.
        return max(0, min(spare))

    def _step(self, window: int, available: int) -> Iterator[Found]:
        ticks = self.levels.window(window)
        level = middle(ticks)
        self._watch_endless_sound(level)
        take = self.take
        if take:
            stop = window * HOP + WINDOW
            take.hops.append(self._ring.span(stop - HOP, stop).copy())
        if self.speech:
            self._pass_on(self.speech, window, ticks)
        if self._is_loud(level) and is_unbroken(ticks, level, creaky=self.judged):
            yield from self._follow(Scored(window, level, self._listen(window, available)))
        if self.take:
            yield from self._close_if_over(self.take, window)
        elif not take:
            self.floor.add(mean_db(ticks[:TICKS_PER_HOP]))
        if self.speech and not (self.take and self.take.sustained):
            yield from self.speech.end_if_over()

    def _pass_on(self, speech: SpeechFinder, window: int, ticks: list[float]) -> None:
        """Hand over the window's newest hop, and of the stream's first window all four."""
        for part in range(3 if window else 0, 4):
            start = LEAD + (window + part) * HOP
            level_db = mean_db(ticks[part * TICKS_PER_HOP :][:TICKS_PER_HOP])
            speech.add(window + part, self._ring.span(start, start + HOP), level_db, self.floor)

    def _follow(self, at: Scored) -> Iterator[Found]:
        if self.take and self._is_another_sound(self.take, *at):
            yield from self._close(self.take, at.window * TICKS_PER_HOP, paused=False)
            self._run.clear()
        passed = at.heard.any_vowel >= _VOWEL
        if passed:
            self.take = self.take or self._open(at, at.window)
            self.take.add(at)
        if self.judged and (passed or self._is_voice_like(at)):
            self._sustain(at)
        if passed and self.take:
            yield from self._report(self.take)

    def _is_voice_like(self, at: Scored) -> bool:
        if self.floor.db is None and at.level_db < _CLOSE_DBFS:
            return False
        if self.take and at.level_db < self.take.level_db - _EDGE_DB:
            return False
        rows = at.heard.frames
        voiced = middle(rows[:, frames.HNR_DB].tolist()) > VOICED_HNR_DB
        octaves = middle(rows[:, frames.PITCH_OCTAVES].tolist())
        pitched = voiced and _VOICE_OCTAVES[0] < octaves < _VOICE_OCTAVES[1]
        return pitched or at.heard.any_vowel >= _FAINTLY_A_VOWEL

    def _sustain(self, at: Scored) -> None:
        """Once a run of windows outlasts any syllable, all of it belongs to a take."""
        run = self._run
        if run and at.window - run[-1].window > _OVERLAPPING_WINDOWS:
            run.clear()
        run.append(at)
        if len(run) == _SUSTAINED_WINDOWS:
            take = self.take = self.take or self._open(run[0], at.window)
            take.sustained = True
            for earlier in run:
                if earlier.window >= take.first_window and earlier.window not in take.held:
                    take.hold(earlier)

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
        louder_db = _SILENT_DB if take.passed_window is not None else _EDGE_DB
        if not take.announced and level_db > take.level_db + louder_db:
            return True  # What passed for a vowel was the background of this one.
        # A quick breath between /a/ and /i/.
        if take.is_open_vowel:
            changed = len(take.scored) >= SPOILT_WINDOWS and heard.other_vowel >= CERTAINTY
        else:
            changed = take.other_vowel_windows >= SPOILT_WINDOWS and heard.open_vowel >= _CERTAIN
        pause = self.levels.between(take.end_tick, window * TICKS_PER_HOP) if changed else []
        return any(level < _silence_db(take.level_db, take.room_db) for level in pause)

    def _open(self, first: Scored, now: int) -> Take:
        window, level_db, _ = first
        before = self.floor.nearby()
        del before[max(0, len(before) - (now - window)) :]
        start = window * TICKS_PER_HOP
        earlier = self.levels.between(start - _LOOK_BACK_TICKS, start)
        missed = _sounding(earlier[::-1], _silence_db(level_db, side_level(before)))
        if missed < _LOOK_BACK_TICKS:
            # A rough start that the gate missed is the voice and not the room.
            before = before[: max(0, len(before) - missed // TICKS_PER_HOP)]
        pause = self.levels.between(start - missed - _BRIDGE_TICKS, start - missed - 2)
        silence_db = _silence_db(level_db, side_level(before))
        return Take(
            after_pause=sum(level > silence_db for level in pause) <= 2,  # A click or two.
            first_window=window,
            last_window=window,
            level_db=level_db,
            onset_tick=start - missed,
            before_db=before,
            room_db=side_level(before),
            hops=[self._ring.span(window * HOP, now * HOP + WINDOW).copy()],
        )

    def _report(self, take: Take) -> Iterator[Scored]:
        """Hold windows back until the sound is plainly a vowel, as a syllable can pass for one."""
        if not take.announced and take.scored:
            share = take.vowel_ticks / (take.end_tick - take.onset_tick)
            enough = len(take.scored) >= max(FEWEST_WINDOWS, take.unscored_windows)
            certain = take.scored[-1].heard.open_vowel >= _CERTAIN
            take.announced = share >= STEADY_SHARE and take.is_voice and (enough or certain)
        # Straight after other sound, a drawl lasts twice as long as any syllable.
        fewest = _SYLLABLE_WINDOWS if take.after_pause else 2 * _SYLLABLE_WINDOWS
        plain = len(take.scored) > max(fewest, len(take.held) // 2)
        if take.announced and (plain or take.reported or not self.judged):
            yield from take.scored[take.reported :]
            take.reported = len(take.scored)

    def _close_if_over(self, take: Take, window: int) -> Iterator[Take]:
        now = window * TICKS_PER_HOP + TICKS_PER_WINDOW
        if (now - take.onset_tick) * TICK_S > LONGEST_S and window == take.last_window:
            take.endless = True
            self._endless_db = take.level_db
            yield from self._close(take, now, paused=False)
        elif window - (take.passed_window or take.first_window) > _LONGEST_DISLIKED_WINDOWS:
            self._endless_db = take.level_db  # Probably a machine, over which people must be heard.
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
        take.noise_db = noise_under(take.before_db, after, take.level_db, paused=paused)
        take.alone = take.after_pause and (paused or at_edge)
        if self.judged or take.is_attempt:
            yield take

    def _watch_endless_sound(self, level_db: float) -> None:
        """Ignore a sound that outlasted every visitor, until it has been away for a while."""
        if self._endless_db is not None:
            faded = level_db < self._endless_db - _EDGE_DB
            self._faded_windows = self._faded_windows + 1 if faded else 0
            if self._faded_windows >= _PATIENCE_WINDOWS:
                self._endless_db = None


def is_unbroken(ticks_db: list[float], level_db: float, *, creaky: bool = True) -> bool:
    """Say whether a window is free of onsets, offsets and voice breaks."""
    if creaky and min(ticks_db) <= level_db - _SILENT_DB:
        # The pulses of a creak can lie so far apart that one tick falls between them.
        ticks_db = [ticks_db[0], *map(max, pairwise(ticks_db)), ticks_db[-1]]
    edges_db = min(ticks_db[0], ticks_db[-1])
    return edges_db > level_db - _EDGE_DB and min(ticks_db) > level_db - _SILENT_DB


def _silence_db(vowel_db: float, room_db: float | None) -> float:
    """Return the level under which the vowel has stopped. A loud room raises it."""
    if room_db is None or room_db > vowel_db - _WAKE_DB:
        return vowel_db - _SILENT_DB
    return max(vowel_db - _SILENT_DB, (vowel_db + room_db) / 2)


def _sounding(ticks_db: list[float], silence_db: float) -> int:
    return sum(1 for _ in takewhile(lambda level: level > silence_db, ticks_db))
