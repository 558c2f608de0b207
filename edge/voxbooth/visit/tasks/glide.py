"""Sliding between the lowest and the highest note, which gives the pitch range."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxbooth.core.clock import HOP_S
from voxbooth.core.records import Glide, Reason
from voxbooth.core.snapshot import Picture, Wording
from voxbooth.features import frames
from voxbooth.features.measures import glide_semitones
from voxbooth.features.slides import slide, without_multiples
from voxbooth.features.summary import VOICED_HNR_DB
from voxbooth.listening.held import HeldSound, frames_of
from voxbooth.visit.tasks import exercise
from voxbooth.visit.tasks.base import Asking, Context, Take
from voxbooth.visit.tasks.vowel import heard_part

_PROMPTS = ("glide_up", "glide_down")
_SHORTEST_S = 0.8
_LEAST_SEMITONES = 3.0
"""A held note wanders by less. A voice that is asked to slide, and can hardly, moves by more."""
_DRAWN_OCTAVES = (math.log2(60), math.log2(1000))
_DRAWN_WINDOWS = round(6 / HOP_S)


def _hear(
    sound: HeldSound, context: Context, least_semitones: float = _LEAST_SEMITONES
) -> Take | None:
    if not sound.sustained:
        return None
    hearing = context.model.hear(*heard_part(sound))
    if hearing.sounds["speech"] >= context.policy.limits.least_speech:
        return None
    found = slide(sound.whole_signal())
    record = Glide(
        **context.placed(sound.start_s, sound.end_s),
        level_dbfs=round(max(at.level_db for at in sound.held.values()), 1),
    )
    if found and found.slid_semitones >= least_semitones:
        record = replace(
            record, lowest_hz=round(found.lowest_hz, 1), highest_hz=round(found.highest_hz, 1)
        )
    else:
        record = replace(record, reason="no_glide")
    return Take(GLIDE, record, facts=exercise.facts_of(sound, _SHORTEST_S))


def _find(sound: HeldSound, context: Context) -> Take | None:
    """Unasked, a sound must slide further than any held vowel may."""
    least = context.policy.limits.most_glide_semitones
    if sound.endless or sound.duration_s < _SHORTEST_S * (1 if sound.after_pause else 2):
        return None
    # The frame table is at hand, and spares most sounds a closer look.
    if glide_semitones(frames_of([sound.held[at] for at in sorted(sound.held)])) < least / 3:
        return None
    take = _hear(sound, context, least)
    return take if take and not take.record.reason else None


def _wants_more(asking: Asking) -> bool:
    made = exercise.answered(Glide, asking.takes)
    return len(made) < len(_PROMPTS) and exercise.may_wait(asking)


def _say(asking: Asking) -> Wording:
    title = _PROMPTS[len(exercise.answered(Glide, asking.takes))]
    return Wording("exercise", title, exercise.advice(asking) or "glide_text", "glide_next")


def _draw(sound: HeldSound) -> Picture:
    rows = np.array([at.heard.frames[-1] for at in list(sound.held.values())[-_DRAWN_WINDOWS:]])
    octaves = rows[rows[:, frames.HNR_DB] > VOICED_HNR_DB, frames.PITCH_OCTAVES]
    if len(octaves) == 0:
        return Picture()
    heights = np.interp(without_multiples(octaves), _DRAWN_OCTAVES, (0, 1))
    return Picture(line=tuple(heights.round(2).tolist()))


def _spoil(record: Glide, reason: Reason) -> Glide:
    return replace(record, reason=reason, lowest_hz=None, highest_hz=None)


def _summarise(records: Sequence[Glide]) -> dict[str, Any]:
    notes_hz = [hz for at in records for hz in (at.lowest_hz, at.highest_hz) if hz]
    return {
        "lowest_hz": min(notes_hz),
        "highest_hz": max(notes_hz),
        "range_semitones": round(12 * math.log2(max(notes_hz) / min(notes_hz)), 1),
    }


GLIDE = exercise.task(
    name="glide",
    record_type=Glide,
    hear=_hear,
    find=_find,
    say=_say,
    draw=_draw,
    spoil=_spoil,
    summarise=_summarise,
    wants_more=_wants_more,
)
