"""What the visitor's screen shows. Each view is the whole truth, so a missed one does no harm."""

from dataclasses import dataclass

from voxbooth.core.records import REFER, RETRY, TYPICAL, Record, short_id
from voxbooth.core.snapshot import Snapshot

STAFF = "staff"
RETRIES_BEFORE_STAFF = 3
# After this long without a take, it is another visitor.
PATIENCE_S = 60.0
# A steady sound longer than any breath is a machine.
LONGEST_HOLD_S = 60.0
# The ring stays up this long after the voice stops, while the result is being saved.
SAVING_S = 0.7


@dataclass
class _Result:
    screen: str
    reason: str | None
    short_id: str
    saved: bool | None
    arrived_s: float
    clears_s: float


class Visit:
    """Follows phonations and snapshots. Times are monotonic, and one thread uses it."""

    def __init__(self, result_s: float) -> None:
        self._result_s = result_s
        self._result: _Result | None = None
        self._retries = 0
        self._participant: str | None = None
        self._retries_end_s = 0.0
        self._ring: tuple[float, float] | None = None  # Its progress, and when that was seen.

    def note(self, phonation: Record, now_s: float) -> None:
        screen = phonation["verdict"]
        self._ring = None
        if phonation["reason"] == "too_long" or screen not in (TYPICAL, REFER, RETRY):
            return
        if now_s > self._retries_end_s or phonation.get("participant") != self._participant:
            self._retries = 0
        self._participant = phonation.get("participant")
        self._retries = self._retries + 1 if screen == RETRY else 0
        if self._retries >= RETRIES_BEFORE_STAFF:
            screen = STAFF
        # The count outlasts the screen that says to try again, but not the one that ends a visit.
        self._retries_end_s = now_s + self._result_s + (0 if screen == STAFF else PATIENCE_S)
        self._result = _Result(
            screen,
            phonation["reason"],
            short_id(phonation["id"]),
            phonation.get("saved"),
            now_s,
            now_s + self._result_s,
        )

    def finish(self) -> None:
        """The visitor is leaving."""
        self._result, self._retries = None, 0

    def extend(self, now_s: float) -> None:
        """Give a slow reader the whole time again. A result that has cleared stays cleared."""
        if self._result and now_s < self._result.clears_s:
            self._retries_end_s += now_s + self._result_s - self._result.clears_s
            self._result.clears_s = now_s + self._result_s

    def view(self, snapshot: Snapshot, hearing: bool, since_s: float, now_s: float) -> Record:
        """Return the view for a screen that connected at `since_s`. It gets no earlier result."""
        holding = hearing and snapshot.state == "holding" and snapshot.held_s < LONGEST_HOLD_S
        result = self._current_result(snapshot, holding, now_s)
        # A verdict stays true when the microphone then fails. An invitation to try again does not.
        if result and result.arrived_s >= since_s and (hearing or result.screen != RETRY):
            return {
                "screen": result.screen,
                "reason": result.reason,
                "id": result.short_id,
                # A slow disk holds a result only for as long as its fault stands.
                "unsaved": result.saved is None or (not result.saved and "log" in snapshot.faults),
                "deaf": not hearing,
                "remaining": round((result.clears_s - now_s) / self._result_s, 2),
            }
        if not hearing:
            return {"screen": "deaf"}
        if holding:
            goal_s = max(3.0, snapshot.min_duration_s + 1)
            self._ring = (round(min(1.0, snapshot.held_s / goal_s), 2), now_s)
        if self._ring and now_s - self._ring[1] < SAVING_S:
            return {"screen": "holding", "progress": self._ring[0], "level": _level(snapshot)}
        return {"screen": "waiting", "level": _level(snapshot)}

    def _current_result(self, snapshot: Snapshot, holding: bool, now_s: float) -> _Result | None:
        if self._result:
            # A snapshot of older audio may still show the hold that led to this very result.
            next_take = holding and (snapshot.last_audio_monotonic_s or 0) > self._result.arrived_s
            if next_take or now_s >= self._result.clears_s:
                self._result = None
        return self._result


def _level(snapshot: Snapshot) -> float:
    """Return the meter's reading: 0 at the noise floor, and 1 at full scale."""
    if snapshot.level_dbfs is None:
        return 0.0
    floor_dbfs = min(snapshot.noise_floor_dbfs or -70.0, -20.0)
    # In steps, so that a quiet room's flicker makes no traffic and no redrawing.
    return round(20 * min(1.0, max(0.0, 1 - snapshot.level_dbfs / floor_dbfs))) / 20
