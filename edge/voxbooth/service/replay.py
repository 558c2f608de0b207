"""The loop of `monitor --input`: a file or a pipe, as fast as it can be read."""

import time
from collections.abc import Callable
from contextlib import nullcontext

from voxbooth.audio.files import AudioFile
from voxbooth.service.booth import RunningBooth
from voxbooth.service.scoring import Scorer
from voxbooth.service.signals import Signals, Stopped


def replay(
    audio: AudioFile,
    booth: RunningBooth,
    scorer: Scorer,
    on_tick: Callable[[], None],
    signals: Signals | None,
) -> None:
    """Score to the end. Give `signals` for a pipe, whose read may never return by itself."""
    scorer.gap(rate_hz=audio.rate_hz)
    blocks = audio.blocks()
    try:
        while booth.stop_reason is None:
            on_tick()
            with signals.interrupting() if signals else nullcontext():
                samples = next(blocks, None)
            if samples is None:
                scorer.finish()
                break
            scorer.feed(samples, audio.rate_hz, time.monotonic())
    except Stopped:
        pass
    finally:
        # After a signal or a damaged block, a vowel may still be open.
        scorer.gap()
        if audio.note:
            booth.event("channel", audio.note)
