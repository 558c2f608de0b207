"""The demo's microphone: a quiet room, in which synthetic visitors take turns with the user."""

import math
import random
import time
from collections.abc import Iterator
from itertools import count, cycle

import numpy as np

from voxbooth.audio.synthetic import room_noise
from voxbooth.core.clock import HOP, HOP_S, RATE_HZ, Floats
from voxbooth.core.snapshot import Turn
from voxbooth.demo.voices import VOICES, held_vowel, some_answer
from voxbooth.monitor.reception import Reception
from voxbooth.visit.events import Answered, Pressed

_QUEUE = ("clear", "hoarse", "spoilt", "clear")
_BETWEEN_VISITORS_S = 8.0
_THINKING_S = 2.0
_USERS_TURN_S = 60.0
"""Synthetic visitors keep away for so long after the user's last voice."""


class Hall:
    voices = VOICES

    def __init__(self, reception: Reception) -> None:
        self._reception = reception
        self._chance = random.Random(0)
        self._queue, self._seeds = cycle(_QUEUE), count()
        self._sound = np.empty(0, np.float32)
        self._wanted: str | None = None
        self._voice: str | None = None
        """That of the synthetic visitor who is in the booth."""
        self._user_until_s = -math.inf
        self._serial, self._screen_since_s = -1, 0.0

    def take_turn(self, voice: str) -> None:
        """Let the user speak with this voice. Any thread may call it."""
        self._wanted = voice

    def blocks(self) -> Iterator[Floats]:
        """Yield the room's sound for ever, as fast as a microphone would."""
        room = room_noise(128 * HOP_S, RATE_HZ).reshape(-1, HOP)
        due_s = time.monotonic()
        for hop, noise in enumerate(cycle(room)):
            due_s = max(due_s + HOP_S, time.monotonic() - 1)
            time.sleep(max(0.0, due_s - time.monotonic()))
            if not len(self._sound):
                self._act(self._reception.turn, hop * HOP_S)
            block = noise.copy()
            block[: len(self._sound)] += self._sound[:HOP]
            self._sound = self._sound[HOP:]
            yield np.clip(block, -1, 1)[:, None]

    def _act(self, turn: Turn, now_s: float) -> None:
        if turn.serial != self._serial:
            self._serial, self._screen_since_s = turn.serial, now_s
        waited_s, prompt = now_s - self._screen_since_s, turn.prompt
        if self._wanted:
            is_users_retry = prompt and prompt.wording.screen == "vowel" and not self._voice
            if not is_users_retry:
                self._reception.send(Pressed("start"))
            self._say(self._wanted)
            self._wanted, self._voice, self._user_until_s = None, None, now_s + _USERS_TURN_S
        elif prompt is None:
            self._voice = None
            if waited_s >= _BETWEEN_VISITORS_S and now_s >= self._user_until_s:
                self._reception.send(Pressed("start"))
                self._voice = next(self._queue)
        elif self._voice and waited_s >= _THINKING_S:
            if prompt.wording.choices:
                self._reception.send(Answered(some_answer(prompt.wording, self._chance)))
            elif prompt.buttons[0] in ("same-person", "continue"):
                self._reception.send(Pressed(prompt.buttons[0]))
            else:
                self._say("clear" if prompt.attempt > 1 else self._voice)

    def _say(self, voice: str) -> None:
        # With a pause after it, in which the booth answers before anybody acts again.
        self._sound = np.pad(held_vowel(voice, next(self._seeds)), (RATE_HZ // 4, RATE_HZ))
