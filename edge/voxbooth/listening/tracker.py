"""Finding held vowels in a 25 kHz stream.

The gate says which windows hold a vowel. Levels say where the sound around those windows begins
and ends. Any voice-like sound that is held is handed on too, so that a voice which the gate
dislikes is not met with silence.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile
from operator import itemgetter

from voxbooth.audio.ring import RingBuffer
from voxbooth.core.clock import HOP, RATE_HZ, WINDOW, Floats, count_windows
from voxbooth.features import frames
from voxbooth.features.analysis import Analyser, Windows
from voxbooth.features.front_end import BATCH_WINDOWS
from voxbooth.features.summary import VOICED_HNR_DB
from voxbooth.listening.follower import Follower
from voxbooth.listening.held import Heard, HeldSound, Scored
from voxbooth.listening.levels import (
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
from voxbooth.listening.noise import NoiseFloor, noise_under, side_level
from voxbooth.listening.speech import SpeechFinder, Utterance
from voxbooth.model.policy import Listening

_OVERLAPPING_WINDOWS = 3  # So many later windows share sound with each one.

Found = Scored | HeldSound | Utterance
"""A window to report, the sound that the windows before it belonged to, or a stretch of talk."""


class Tracker:
    """Follows one unbroken stream. `assess` runs the model on a batch of windows."""

    def __init__(
        self, assess: Callable[[Windows], list[Heard]], floor: NoiseFloor, limits: Listening
    ) -> None:
        self.limits = limits
        self._assess = assess
        self._ring = RingBuffer((BATCH_WINDOWS + limits.burst_windows[1] + 1) * HOP + WINDOW)
        self._run: deque[Scored] = deque(maxlen=self.limits.sustained_windows)
        self._analyser = Analyser()
        self._next_window = 0
        self._heard: dict[int, Heard] = {}
        self._endless_db: float | None = None
        self._faded_windows = 0
        self._burst: list[tuple[float, int]] | None = []
        """The level and number of each window of a loud stretch, while that may be a try."""
        self.floor = floor
        self.levels = Levels()
        self.is_asleep = False
        """While it is, no window is analysed."""
        self.lag_windows = 0
        """How late progress may be: the windows of a held vowel, and the words of a reading."""
        self.sound: HeldSound | None = None
        self.speech: SpeechFinder | Follower | None = None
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
    def position_s(self) -> float:
        """The time in the stream at which the latest find was made, however it was cut up."""
        return min(self._due(0), self._ring.written) / RATE_HZ

    @property
    def due_s(self) -> float:
        """The time in the stream before which nothing can be found, whatever is heard."""
        spare = self._spare_windows()
        latest = self.levels.window(self._next_window - 1) if self._next_window else []
        if latest and not (self.sound or self.speech or self._is_loud(mean_db(latest))):
            spare += _OVERLAPPING_WINDOWS  # A voice that begins now leaves these broken.
        return self._due(spare) / RATE_HZ

    def end(self, *, interrupted: bool) -> Iterator[Found]:
        """The stream stops here."""
        if self.sound:
            self.sound.interrupted = interrupted
            yield from self._close(self.sound, self.levels.ticks, paused=False, at_edge=True)
        if self.speech:
            yield from self.speech.end(interrupted=interrupted)

    def _due(self, spare_windows: int) -> int:
        return (self._next_window + spare_windows) * HOP + WINDOW

    def _spare_windows(self) -> int:
        """Return how many of the next windows can wait, since no attempt can end in them."""
        sound, run, window = self.sound, self._run, self._next_window
        spare = [self.limits.syllable_windows]
        if sound and sound.sustained:
            silent_ticks = window * TICKS_PER_HOP + TICKS_PER_WINDOW - sound.end_tick
            bridged = (self.limits.bridge_ticks - silent_ticks) // TICKS_PER_HOP
            return max(0, min(*spare, bridged, self.lag_windows))
        if run and window - run[-1].window <= _OVERLAPPING_WINDOWS:
            spare.append(self.limits.sustained_windows - len(run))
        if self._burst:
            spare.append(_OVERLAPPING_WINDOWS)
        if sound:
            spare.append(self.limits.syllable_windows - len(sound.scored))
            spare.append(sound.first_window + self.limits.bridge_ticks // TICKS_PER_HOP - window)
        if self.speech:
            # The stream's first window brings four hops.
            spare.append(self.speech.spare_hops(self.lag_windows) if window else 0)
        return max(0, min(spare))

    def _step(self, window: int, available: int) -> Iterator[Found]:
        ticks = self.levels.window(window)
        level = middle(ticks)
        self._watch_endless_sound(level)
        sound = self.sound
        if sound:
            stop = window * HOP + WINDOW
            sound.hops.append(self._ring.span(stop - HOP, stop).copy())
        if self.speech:
            self._pass_on(self.speech, window, ticks)
        if self._is_loud(level) and is_unbroken(ticks, level, self.limits):
            yield from self._follow(Scored(window, level, self._listen(window, available)))
        self._follow_burst(window, level)
        if self.sound:
            yield from self._close_if_over(self.sound, window)
        elif not sound:
            self.floor.add(mean_db(ticks[:TICKS_PER_HOP]))
        if self.speech and not (self.sound and self.sound.sustained):
            yield from self.speech.end_if_over()

    def _follow_burst(self, window: int, level_db: float) -> None:
        """A very hoarse try may have no unbroken window, and a voiceless one none like a voice.

        So of a loud stretch between pauses that nothing else was made of, the loudest are held.
        """
        burst, (fewest, most) = self._burst, self.limits.burst_windows
        is_held = self.sound and len(self.sound.held) > 1
        if is_held or self._is_loud(level_db):
            goes_on = burst is not None and len(burst) < most and self.floor.db and not is_held
            self._burst = [*(burst or ()), (level_db, window)] if goes_on else None
            return
        self._burst = []
        if burst and len(burst) >= fewest:
            loudest = sorted(
                sorted(burst)[-min(max(len(burst) // 4, 3), 2 * fewest) :], key=itemgetter(1)
            )
            held = [Scored(at, level, self._listen(at, at + 1)) for level, at in loudest]
            if (sound := self._open(held[0]._replace(window=burst[0][1]), window)).after_pause:
                self.sound = sound
                for at in held:
                    sound.hold(at)

    def _pass_on(self, speech: SpeechFinder | Follower, window: int, ticks: list[float]) -> None:
        """Hand over the window's newest hop, and of the stream's first window all four."""
        for part in range(3 if window else 0, 4):
            start = LEAD + (window + part) * HOP
            level_db = mean_db(ticks[part * TICKS_PER_HOP :][:TICKS_PER_HOP])
            speech.add(window + part, self._ring.span(start, start + HOP), level_db, self.floor)

    def _follow(self, at: Scored) -> Iterator[Found]:
        if self.sound and self._is_another_sound(self.sound, *at):
            yield from self._close(self.sound, at.window * TICKS_PER_HOP, paused=False)
            self._run.clear()
        passed = at.heard.any_vowel >= self.limits.least_vowel
        if passed:
            self.sound = self.sound or self._open(at, at.window)
            self.sound.add(at)
        if passed or self._is_voice_like(at):
            self._sustain(at)
        if passed and self.sound:
            yield from self._report(self.sound)

    def _is_voice_like(self, at: Scored) -> bool:
        if self.floor.db is None and at.level_db < self.limits.close_dbfs:
            return False
        if self.sound and at.level_db < self.sound.level_db - self.limits.edge_db:
            return False
        rows = at.heard.frames
        voiced = middle(rows[:, frames.HNR_DB].tolist()) > VOICED_HNR_DB
        octaves = middle(rows[:, frames.PITCH_OCTAVES].tolist())
        pitched = voiced and self.limits.voice_octaves[0] < octaves < self.limits.voice_octaves[1]
        return pitched or at.heard.any_vowel >= self.limits.faintly_vowel

    def _sustain(self, at: Scored) -> None:
        """A run of windows is a held sound once it outlasts any syllable, or follows a pause."""
        run, limits = self._run, self.limits
        if run and at.window - run[-1].window > _OVERLAPPING_WINDOWS:
            run.clear()
        run.append(at)
        is_sustained = len(run) == limits.sustained_windows
        if not (is_sustained or len(run) >= limits.lone_windows):
            return
        sound = self.sound or self._open(run[0], at.window)
        if is_sustained or sound.after_pause:
            self.sound, sound.sustained = sound, sound.sustained or is_sustained
            for earlier in run:
                if earlier.window >= sound.first_window and earlier.window not in sound.held:
                    sound.hold(earlier)

    def _is_loud(self, level_db: float) -> bool:
        if self.is_asleep:
            return False
        floor = self._endless_db if self._endless_db is not None else self.floor.db
        return level_db > (CONSTANT_DB if floor is None else floor) + self.limits.wake_db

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

    def _is_another_sound(
        self, sound: HeldSound, window: int, level_db: float, heard: Heard
    ) -> bool:
        """Say whether a window starts something new, though it is near enough to be bridged."""
        louder_db = (
            self.limits.silent_db if sound.passed_window is not None else self.limits.edge_db
        )
        if not sound.announced and level_db > sound.level_db + louder_db:
            return True  # What passed for a vowel was the background of this one.
        # A quick breath between /a/ and /i/.
        if sound.is_open_vowel:
            changed = (
                len(sound.scored) >= self.limits.spoilt_windows
                and heard.any_vowel >= self.limits.least_vowel
                and heard.other_vowel >= self.limits.certainty * heard.any_vowel
            )
        else:
            changed = (
                sound.other_vowel_windows >= self.limits.spoilt_windows
                and heard.open_vowel >= self.limits.certain_vowel
            )
        pause = self.levels.between(sound.end_tick, window * TICKS_PER_HOP) if changed else []
        return any(level < self._silence_db(sound.level_db, sound.room_db) for level in pause)

    def _open(self, first: Scored, now: int) -> HeldSound:
        window, level_db, _ = first
        before = self.floor.nearby()
        del before[max(0, len(before) - (now - window)) :]
        start = window * TICKS_PER_HOP
        earlier = self.levels.between(start - self.limits.look_back_ticks, start)
        missed = _sounding(earlier[::-1], self._silence_db(level_db, side_level(before)))
        if missed < self.limits.look_back_ticks:
            # A rough start that the gate missed is the voice and not the room.
            before = before[: max(0, len(before) - missed // TICKS_PER_HOP)]
        pause = self.levels.between(start - missed - self.limits.bridge_ticks, start - missed - 2)
        silence_db = self._silence_db(level_db, side_level(before))
        onset = max((start - missed) * TICK, now * HOP - 2 * self.limits.look_back_ticks * TICK)
        return HeldSound(
            lead=self._ring.span(min(onset, window * HOP), window * HOP).copy(),
            limits=self.limits,
            after_pause=sum(level > silence_db for level in pause) <= 2,  # A click or two.
            first_window=window,
            last_window=window,
            level_db=level_db,
            onset_tick=start - missed,
            before_db=before,
            room_db=side_level(before),
            hops=[self._ring.span(window * HOP, now * HOP + WINDOW).copy()],
        )

    def _report(self, sound: HeldSound) -> Iterator[Scored]:
        """Hold windows back until the sound is plainly a vowel, as a syllable can pass for one."""
        if not sound.announced and sound.scored:
            share = sound.vowel_ticks / (sound.end_tick - sound.onset_tick)
            enough = len(sound.scored) >= max(self.limits.fewest_windows, sound.unscored_windows)
            certain = sound.scored[-1].heard.open_vowel >= self.limits.certain_vowel
            sound.announced = (
                share >= self.limits.steady_share and sound.is_voice and (enough or certain)
            )
        # Straight after other sound, a drawl lasts twice as long as any syllable.
        fewest = (
            self.limits.syllable_windows if sound.after_pause else 2 * self.limits.syllable_windows
        )
        plain = len(sound.scored) > max(fewest, len(sound.held) // 2)
        if sound.announced and (plain or sound.reported):
            yield from sound.scored[sound.reported :]
            sound.reported = len(sound.scored)

    def _close_if_over(self, sound: HeldSound, window: int) -> Iterator[HeldSound]:
        now = window * TICKS_PER_HOP + TICKS_PER_WINDOW
        if (
            now - sound.onset_tick
        ) * TICK_S > self.limits.longest_s and window == sound.last_window:
            sound.endless = True
            self._endless_db = sound.level_db
            yield from self._close(sound, now, paused=False)
        elif (
            window - (sound.passed_window or sound.first_window)
            > self.limits.longest_disliked_windows
        ):
            self._endless_db = (
                sound.level_db
            )  # Probably a machine, over which people must be heard.
            yield from self._close(sound, now, paused=False)
        elif now - sound.end_tick >= self.limits.bridge_ticks:
            latest = self.levels.between(now - self.limits.bridge_ticks, now)
            # All but a click or two.
            paused = sorted(latest)[-3] < self._silence_db(sound.level_db, sound.room_db)
            if paused or window - sound.last_window >= self.limits.patience_windows:
                yield from self._close(sound, now, paused=paused)

    def _close(
        self, sound: HeldSound, now: int, *, paused: bool, at_edge: bool = False
    ) -> Iterator[HeldSound]:
        self.sound = None
        later = self.levels.between(sound.end_tick, now)
        offset = sound.end_tick + _sounding(later, self._silence_db(sound.level_db, sound.room_db))
        runs_to_edge = at_edge and offset == now
        sound.end_s = (self._ring.written if runs_to_edge else LEAD + offset * TICK) / RATE_HZ
        # With no offset in sight, what follows the vowel may be a noise nearly as loud as it.
        drowned = offset == now and not at_edge
        after = self.levels.hops(sound.end_tick if drowned else offset, now)
        sound.noise_db = noise_under(sound.before_db, after, sound.level_db, paused=paused)
        sound.alone = sound.after_pause and (paused or at_edge)
        yield sound

    def _watch_endless_sound(self, level_db: float) -> None:
        """Ignore a sound that outlasted every visitor, until it has been away for a while."""
        if self._endless_db is not None:
            faded = level_db < self._endless_db - self.limits.edge_db
            self._faded_windows = self._faded_windows + 1 if faded else 0
            if self._faded_windows >= self.limits.patience_windows:
                self._endless_db = None

    def _silence_db(self, vowel_db: float, room_db: float | None) -> float:
        """Return the level under which the vowel has stopped. A loud room raises it."""
        if room_db is None or room_db > vowel_db - self.limits.wake_db:
            return vowel_db - self.limits.silent_db
        return max(vowel_db - self.limits.silent_db, (vowel_db + room_db) / 2)


def is_unbroken(ticks_db: list[float], level_db: float, limits: Listening) -> bool:
    """Say whether a window is free of onsets, offsets and voice breaks."""
    silent_db = level_db - limits.silent_db
    if min(ticks_db) <= silent_db:
        # The pulses of a creak can lie so far apart that one tick falls between them.
        ticks_db = [ticks_db[0], *map(max, pairwise(ticks_db)), ticks_db[-1]]
    return min(ticks_db[0], ticks_db[-1]) > level_db - limits.edge_db and min(ticks_db) > silent_db


def _sounding(ticks_db: list[float], silence_db: float) -> int:
    return sum(1 for _ in takewhile(lambda level: level > silence_db, ticks_db))
