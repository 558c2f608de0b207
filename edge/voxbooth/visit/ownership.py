"""Whether a take may be somebody else's. A voice can raise that doubt, and can never settle it."""

import math
from collections.abc import Sequence

from voxbooth.model.policy import Limits
from voxbooth.visit.assessment import pooled
from voxbooth.visit.tasks.base import Facts, Take


def sounds_unlike(take: Take, vowel: Take, limits: Limits, *, late: bool) -> bool:
    """Compare a take with the visitor's vowel. `late` is after time enough to change places."""
    voice, known = take.voice, vowel.voice
    if take.task.accepts != vowel.task.accepts:
        most = limits.likeness.late_mismatch if late else limits.likeness.most_mismatch
        return _apart(take, known.timbre if known else (), limits) > most
    most_semitones, most_colour = limits.late_vowels_apart if late else limits.vowels_apart
    one_hz, other_hz = (getattr(at.record, "f0_hz", None) for at in (take, vowel))
    if one_hz and other_hz and abs(12 * math.log2(one_hz / other_hz)) > most_semitones:
        return True
    colours = [at.colour for at in (voice, known) if at and at.colour]
    return len(colours) == 2 and math.dist(*colours) > most_colour


def against_the_rest(takes: Sequence[Take], limits: Limits) -> list[Facts]:
    """Return, for each take, how its speech stands against the visitor's other takes.

    A clinic's recording also holds the examiner's talk, and a hall holds everybody's.
    """
    vowels = [at for at in takes if at.task.name == "vowel" and not at.record.reason]
    timbre = voice.timbre if (voice := pooled(vowels)) else ()
    mismatches = {
        take.record.id: _apart(take, timbre, limits)
        for take in takes
        if take.task.accepts == "speech"
    }
    own = (
        take
        for take in takes
        if not take.record.reason
        and mismatches.get(take.record.id, math.inf) <= limits.likeness.most_mismatch
    )
    speech_db = max(map(_level_db, own), default=-math.inf)
    vowels_db = {at.file: _level_db(at) for at in sorted(vowels, key=_level_db, reverse=True)}
    return [
        Facts(
            fall_db=max(speech_db, vowels_db.get(take.file, speech_db)) - _level_db(take),
            mismatch=mismatches[take.record.id],
            words="all" if take.recognised else None,
        )
        if take.record.id in mismatches
        else Facts(fall_db=_fall_of_exercise_db(take, vowels_db))
        for take in takes
    ]


def _fall_of_exercise_db(take: Take, vowels_db: dict[int, float]) -> float:
    return 0.0 if take.task.decides else vowels_db.get(take.file, -math.inf) - _level_db(take)


def _apart(take: Take, timbre: tuple[float, ...], limits: Limits) -> float:
    if take.vouched or not (timbre and take.voice and take.voice.timbre):
        return -math.inf
    return limits.likeness.mismatch(timbre, take.voice.timbre)


def _level_db(take: Take) -> float:
    return take.record.level_dbfs or 0.0
