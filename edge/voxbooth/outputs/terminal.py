"""The live display: results scroll by above a few lines that show the booth as it is now."""

from collections.abc import Callable
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from voxbooth.core.records import REFER, RETRY, TYPICAL, Event, Outcome, Record, Sentence
from voxbooth.core.snapshot import Prompt, Snapshot
from voxbooth.core.wording import describe, is_told
from voxbooth.outputs.enter_key import EnterKey

QUIETEST_DBFS = -80.0
_STYLES = {TYPICAL: "bold green", REFER: "bold magenta", RETRY: "yellow"}


class LiveDisplay:
    """An Output that draws whatever `snapshot()` returns, ten times a second, until closed."""

    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        console: Console | None = None,
        *,
        on_enter: Callable[[], None] | None = None,
    ) -> None:
        self._key = key = EnterKey() if on_enter else None

        def draw() -> RenderableType:
            if key and on_enter and key.was_pressed():
                on_enter()
            return render(snapshot(), can_skip=bool(key and key.works))

        self._live = Live(
            console=console, get_renderable=draw, refresh_per_second=10, transient=True
        )
        self._live.start()

    def send(self, record: Record) -> None:
        if is_told(record) or (isinstance(record, Event) and record.event != "heartbeat"):
            self.show(record)

    def show(self, record: Record) -> None:
        if isinstance(record, Outcome):
            style = _STYLES.get(record.verdict, "bold")
        elif isinstance(record, Sentence):
            style = _STYLES[RETRY]
        else:
            style = "red" if isinstance(record, Event) and record.event == "fault" else "dim"
        self._live.console.print(Text(describe(record), style))

    def close(self) -> None:
        with suppress(OSError):  # The terminal may have been closed.
            self._live.stop()
        if self._key:
            self._key.close()


def render(snapshot: Snapshot, *, can_skip: bool = False) -> RenderableType:
    meters = Table.grid(padding=(0, 2))
    meters.add_column(no_wrap=True)
    meters.add_column()
    meters.add_column(no_wrap=True)
    level, floor, rolling = snapshot.level_dbfs, snapshot.noise_floor_dbfs, snapshot.rolling
    heard = snapshot.state != "deaf" and level is not None
    holding = snapshot.state == "holding"
    meters.add_row(
        "Level",
        _bar(1 - level / QUIETEST_DBFS if heard and level is not None else 0, "cyan"),
        (f"{level:.0f} dBFS" if heard else "") + ("" if floor is None else f" (room {floor:.0f})"),
    )
    meters.add_row(
        "Held",
        _bar(snapshot.held_s / max(snapshot.min_duration_s, 0.1) if holding else 0, "blue"),
        f"{snapshot.held_s:.1f} s" if holding else "",
    )
    scored = holding and rolling is not None
    meters.add_row(
        "Score",
        _bar(rolling or 0 if scored else 0, "white"),
        (f"{rolling:.2f} " if scored else "") + f"(threshold {snapshot.threshold:g})",
    )
    faults = [Text(message, "red") for message in snapshot.faults.values()]
    footer = Text("This screens; it does not diagnose. Ctrl+C stops.", "dim")
    asked = Text(_prompt(snapshot), "bold")
    if snapshot.prompt and snapshot.state != "deaf":
        asked = _request_to_read(snapshot.prompt, can_skip=can_skip)
    return Group(Text(), asked, meters, *faults, footer)


def _request_to_read(prompt: Prompt, *, can_skip: bool) -> Text:
    skip = (f" ({'Enter' if can_skip else 'Silence'} skips it)\n", "dim")
    if prompt.sentence is None:
        return Text.assemble(("Now say a sentence or two in your everyday voice.", "bold"), skip)
    request = "Please read it once more:" if prompt.reason else "Now read this aloud, in one go:"
    return Text.assemble((request, "bold"), skip, (f"\n    {prompt.sentence}\n", "bold cyan"))


def _prompt(snapshot: Snapshot) -> str:
    if snapshot.state == "deaf":
        return "The booth cannot hear." if snapshot.faults else "Opening the microphone..."
    if snapshot.state == "waiting":
        return 'Take a breath, and say "aaah" for a few seconds.'
    return "Keep going..."


def _bar(share: float, style: str) -> ProgressBar:
    return ProgressBar(1, min(max(share, 0), 1), 30, complete_style=style, finished_style=style)
