"""What the visitor's screen shows. Each view is the whole truth, so a missed one does no harm."""

import msgspec
from msgspec.structs import replace

from voxbooth.core.records import RETRY, VERDICTS, Priority, Result, Visit, short_id
from voxbooth.core.snapshot import Picture, Press, Prompt, Snapshot, Wording
from voxbooth.core.wording import rests_on_vowel_alone

_JUST_ENDED = 0.8
"""While this share of a result's time is left, the log may still be saving it."""


class View(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Anybody can walk up to this screen, so it has no score, and no code beside a result."""

    wording: Wording
    edition: str = ""
    serial: int = 0
    language: str | None = None
    buttons: tuple[Press, ...] = ()
    step: tuple[int, int] | None = None
    attempt: tuple[int, int] | None = None
    code: str | None = None
    id: str | None = None
    priority: Priority | None = None
    notes: tuple[str, ...] = ()
    """The names of sentences that qualify a result."""
    remaining: float | None = None
    picture: Picture | None = None
    progress: float | None = None
    level: float | None = None
    may_keep: bool = False
    share_read: float = 0.0


def visitor_view(snapshot: Snapshot, shown: Result | None, edition: str = "") -> View:
    """Draw the snapshot's turn. `shown` is the visit that it names, once the log has that."""
    turn = snapshot.turn
    return replace(
        _view(snapshot, shown if isinstance(shown, Visit) else None),
        edition=edition,
        serial=turn.serial,
        language=turn.language,
        may_keep=turn.may_keep,
    )


def _view(snapshot: Snapshot, shown: Visit | None) -> View:
    turn, is_holding = snapshot.turn, snapshot.hears and snapshot.shows_holding
    # A verdict stays true when the microphone then fails. An invitation to try again does not.
    if shown and shown.verdict in VERDICTS and not is_holding:
        return _result(snapshot, shown)
    if not snapshot.hears and not (turn.prompt and turn.prompt.wording.choices):
        return View(wording=_says("deaf"))
    if turn.notice:
        wording = Wording("consent", "consent_title", None, "consent_next", turn.notice)
        return View(wording=wording, buttons=("start",), code=turn.next_participant)
    view = View(wording=_says("waiting"), buttons=("start",), code=turn.next_participant)
    if turn.prompt:
        view = _step(turn.prompt, turn.participant, turn.remaining)
        view = replace(view, share_read=snapshot.share_read)
    elif turn.shown and not shown and turn.remaining > _JUST_ENDED:
        view = View(wording=_says("held"))
    if turn.prompt and snapshot.picture:
        view = replace(view, picture=snapshot.picture, progress=snapshot.picture.progress)
    elif is_holding:
        progress = round(min(1.0, snapshot.held_s / max(3.0, snapshot.min_duration_s + 1)), 2)
        wording = _says("held" if progress == 1 else "holding")
        view = replace(view, wording=wording, progress=progress, remaining=None)
        view = replace(view, buttons=("start",) if turn.prompt else ())
    return view if view.wording.choices else replace(view, level=_level(snapshot))


def _step(prompt: Prompt, code: str | None, remaining: float) -> View:
    return View(
        wording=prompt.wording,
        buttons=prompt.buttons,
        step=(prompt.step, prompt.steps),
        attempt=(prompt.attempt, prompt.attempts) if prompt.attempt > 1 else None,
        code=code,
        remaining=remaining,
    )


def _result(snapshot: Snapshot, visit: Visit) -> View:
    notes = {
        "vowel_alone": rests_on_vowel_alone(visit),
        # A slow disk holds a result only for as long as its fault stands.
        "unsaved": visit.saved is None or (not visit.saved and "log" in snapshot.faults),
        "deaf_title": not snapshot.hears,
    }
    wording = _says("staff" if visit.verdict == RETRY else visit.verdict)
    if visit.priority in ("urgent", "recheck"):
        wording = replace(_says(visit.priority), screen=visit.verdict)
    return View(
        wording=wording,
        priority=visit.priority,
        buttons=("done", "more-time"),
        id=short_id(visit.id),
        notes=tuple(name for name, holds in notes.items() if holds),
        remaining=snapshot.turn.remaining,
    )


def _says(screen: str) -> Wording:
    return Wording(screen, f"{screen}_title", f"{screen}_text", f"{screen}_next")


def _level(snapshot: Snapshot) -> float:
    """Return the meter's reading: 0 at the noise floor, and 1 at full scale."""
    if snapshot.level_dbfs is None:
        return 0.0
    floor_dbfs = min(snapshot.noise_floor_dbfs or -70.0, -20.0)
    # In steps, so that a quiet room's flicker makes no traffic and no redrawing.
    return round(20 * min(1.0, max(0.0, 1 - snapshot.level_dbfs / floor_dbfs))) / 20
