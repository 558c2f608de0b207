"""A visit that is under way: its steps, its takes, and where it stands."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from voxbooth.core.clock import Floats
from voxbooth.core.records import TYPICAL, Ending, Reason, TakeRecord, Visit
from voxbooth.core.snapshot import Press, Prompt
from voxbooth.model.policy import Policy
from voxbooth.visit.codes import Code
from voxbooth.visit.conclusion import visit_record
from voxbooth.visit.decide import Decision, decide, with_assessment
from voxbooth.visit.quality_index import avqi_fields
from voxbooth.visit.tasks.base import Asking, Script, Take, Task

Sounds = list[tuple[str, str, Floats]]
"""Each take's id, its task's name and its samples."""


@dataclass
class OpenVisit:
    steps: Sequence[Task]
    policy: Policy
    model: str
    script: Script
    language: str | None
    code: Code | None
    present_s: float
    """When the visitor was last known to be there."""
    consent: str | None = None
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    takes: list[Take] = field(default_factory=list)
    place: int = 0
    """The index of the present step among the steps."""
    failures: int = 0
    """How many tries at the present step have failed."""
    reason: Reason | None = None
    """Why the latest try at the present step failed."""
    passed: dict[str, Ending] = field(default_factory=dict)
    """The steps that were left unanswered, and how."""
    _is_hoarse: bool = True
    _avqi: dict[str, Any] | None = None

    @property
    def step(self) -> Task:
        return self.steps[self.place]

    @property
    def records(self) -> list[TakeRecord]:
        return [take.record for take in self.takes]

    @property
    def first_step_take(self) -> Take | None:
        """The latest try at the step that began the visit, which other takes are held against."""
        return next((at for at in reversed(self.takes) if at.task is self.steps[0]), None)

    @property
    def asking(self) -> Asking:
        return Asking(self.script, self.language, self.reason, self.records, self._is_hoarse)

    @property
    def prompt(self) -> Prompt:
        wording = self.step.say(self.asking)
        buttons: tuple[Press, ...] = ("give-up" if self.step.opens_visit else "skip", "more-time")
        if self.step.accepts == "touch":
            buttons = ("skip", "back") if wording.has_back else ("skip",)
        return Prompt(
            wording=wording,
            step=self.place + 1,
            steps=len(self.steps),
            attempt=self.failures + 1,
            attempts=self.step.tries,
            reason=self.reason,
            buttons=(*buttons, "start"),
        )

    def spoken_language(self, *more: Take) -> str | None:
        """Return the language that the sentence was read in, whatever the screen shows later.

        With no usable sentence, it is the visit's language.
        """
        answered = (take for take in (*self.takes, *more) if not take.record.reason)
        return next((at.language for at in answered if at.task.accepts == "speech"), self.language)

    def decision(self, *more: Take) -> Decision:
        return decide(
            [*self.takes, *more],
            self.policy,
            language=self.spoken_language(*more),
            asked={step.name for step in self.steps if self.passed.get(step.name) != "skipped"},
            questionnaire=self.script.questionnaire,
        )

    def add(self, take: Take) -> TakeRecord:
        """Make a take this visit's, and return its record."""
        decision = self.decision(take)
        take = take._replace(record=decision.records[-1])
        if not (take.task.opens_visit or take.record.reason):
            take = with_assessment(take, decision.assessment)
        if take.task.accepts != "touch":
            self._is_hoarse = decision.assessment.verdict != TYPICAL
        if take.task.accepts != "touch" and take.task.decides:
            self._avqi = None
        known: dict[str, Any] = {"visit": self.id, "participant": self.code and self.code.text}
        known["model"] = self.model
        if not take.task.opens_visit:
            known |= {"priority": decision.priority, "grounds": decision.assessment.grounds}
        has = take.record.__struct_fields__
        record = replace(take.record, **{name: known[name] for name in known if name in has})
        self.takes.append(take._replace(record=record))
        return record

    def advance(self) -> bool:
        """Go on to whatever is still to be asked, and say whether there is anything."""
        answered = {None, *(take.task.name for take in self.takes if not take.record.reason)}
        for place, step in list(enumerate(self.steps))[self.place :]:
            is_due = step.wants_more(self.asking) if step.wants_more else step.name not in answered
            if is_due and step.follows in answered and step.name not in self.passed:
                self.place, self.failures, self.reason = place, 0, None
                return True
        return False

    def measure_index(self) -> dict[str, Any]:
        """Return the fields of the voice quality index, which is slow and so is measured once."""
        if self._avqi is None:
            self._avqi = avqi_fields(self.takes, self.decision().records)
        return self._avqi

    def sounds(self) -> Sounds:
        """Return the takes that count. Any other may hold somebody else's voice."""
        return [
            (record.id, take.task.name, take.audio.signal)
            for take, record in zip(self.takes, self.decision().records, strict=True)
            if take.audio and not record.reason
        ]

    def record(self, ending: Ending, *, shown: bool) -> Visit:
        if ending == "finished" or (ending == "silence" and not self.step.decides):
            passed = (self.passed.get(step.name) for step in self.steps if step.decides)
            ending = next(filter(None, passed), "finished")
        return visit_record(
            self.decision(),
            **self.measure_index(),
            id=self.id,
            model=self.model,
            participant=self.code and self.code.text,
            language=self.spoken_language(),
            consent=self.consent,
            ending=ending,
            shown=shown,
        )
