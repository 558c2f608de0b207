"""What the visitor's screen shows. Each view is the whole truth, so a missed one does no harm."""

import msgspec

from voxbooth.core.records import RETRY, VERDICTS, Phonation, Visit, short_id
from voxbooth.core.snapshot import Snapshot

# A steady sound longer than any breath is a machine.
LONGEST_HOLD_S = 60.0
# The ring or the sentence stays up this long after the voice, while the result is being saved.
SAVING_S = 0.7


class View(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It has no score and no code: anybody can walk up to this screen."""

    screen: str
    edition: str = ""
    language: str | None = None
    reason: str | None = None
    sentence: str | None = None
    id: str | None = None
    unsaved: bool = False
    deaf: bool = False
    remaining: float | None = None
    progress: float | None = None
    level: float | None = None


class Screen:
    """Draws the turn that screening/visit.py decides. Times are monotonic; one thread uses it."""

    def __init__(self, result_s: float, edition: str) -> None:
        self._result_s = result_s
        self._edition = edition
        self._task: tuple[View, float] | None = None  # The ring or the sentence, and when.

    def view(self, snapshot: Snapshot, shown: Phonation | Visit | None, now_s: float) -> View:
        """`shown` is the record that the snapshot's turn names, once the log has it."""
        view = self._view(snapshot, shown, now_s)
        return msgspec.structs.replace(view, edition=self._edition, language=snapshot.turn.language)

    def _view(self, snapshot: Snapshot, shown: Phonation | Visit | None, now_s: float) -> View:
        remaining = round(snapshot.turn.shown_for_s / self._result_s, 2)
        if shown:
            self._task = None
        # A verdict stays true when the microphone then fails. An invitation to try again does not.
        if isinstance(shown, Visit) and shown.verdict in VERDICTS:
            return View(
                screen="staff" if shown.verdict == RETRY else shown.verdict,
                id=short_id(shown.id),
                # A slow disk holds a result only for as long as its fault stands.
                unsaved=shown.saved is None or (not shown.saved and "log" in snapshot.faults),
                deaf=not snapshot.hears,
                remaining=remaining,
            )
        if not snapshot.hears:
            return View(screen="deaf")
        if isinstance(shown, Phonation):
            return View(screen="retry", reason=shown.reason, remaining=remaining)
        if prompt := snapshot.prompt:
            asked = View(screen="sentence", **msgspec.structs.asdict(prompt))
            self._task = asked, now_s
        elif snapshot.state == "holding" and snapshot.held_s < LONGEST_HOLD_S:
            progress = min(1.0, snapshot.held_s / max(3.0, snapshot.min_duration_s + 1))
            self._task = View(screen="holding", progress=round(progress, 2)), now_s
        if self._task and now_s - self._task[1] < SAVING_S:
            return msgspec.structs.replace(self._task[0], level=_level(snapshot))
        return View(screen="waiting", level=_level(snapshot))


def _level(snapshot: Snapshot) -> float:
    """Return the meter's reading: 0 at the noise floor, and 1 at full scale."""
    if snapshot.level_dbfs is None:
        return 0.0
    floor_dbfs = min(snapshot.noise_floor_dbfs or -70.0, -20.0)
    # In steps, so that a quiet room's flicker makes no traffic and no redrawing.
    return round(20 * min(1.0, max(0.0, 1 - snapshot.level_dbfs / floor_dbfs))) / 20
