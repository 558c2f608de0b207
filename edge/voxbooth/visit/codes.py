"""The participant code that waits for the next visit."""

from typing import NamedTuple

from voxbooth.core.records import CodeState


class Code(NamedTuple):
    text: str
    set_s: float


class NextCode:
    def __init__(self) -> None:
        self.waiting: Code | None = None
        self.state: CodeState | None = None
        """What became of the latest code, for staff to see."""

    def set(self, text: str | None, now_s: float) -> None:
        """Make a code wait for the next visit.

        With None, end the code that waits, and clear the notice of one that was lost.
        """
        if text or self.state not in (None, "used"):
            self.state = "set" if text else "ended"
        self.waiting = Code(text, now_s) if text else None

    def take(self) -> Code | None:
        code, self.waiting = self.waiting, None
        return code

    def note(self, state: CodeState) -> None:
        """Say what became of a code that was taken, unless a later one already waits."""
        if self.waiting is None:
            self.state = state

    def give_back(self, code: Code) -> None:
        """Let a code wait again because its visit came to nothing, unless another already waits."""
        self.waiting = self.waiting or code

    def lapse(self, now_s: float, lapse_s: float) -> None:
        if self.waiting and now_s - self.waiting.set_s >= lapse_s:
            self.waiting, self.state = None, "lapsed"
