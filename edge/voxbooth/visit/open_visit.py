"""A visit that is under way: its steps, its takes, and where it stands."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from voxbooth.core.records import Ending, Reason, TakeRecord, Visit
from voxbooth.decision.decide import Decision, decide, with_assessment
from voxbooth.model.policy import Policy
from voxbooth.tasks.base import Take, Task
from voxbooth.visit.codes import Code
from voxbooth.visit.conclusion import visit_record


@dataclass
class OpenVisit:
    steps: Sequence[Task]
    policy: Policy
    language: str | None
    code: Code | None
    present_s: float
    """When the visitor was last known to be there."""
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    takes: list[Take] = field(default_factory=list)
    place: int = 0
    """Of the present step among the steps."""
    failures: int = 0
    """At the present step."""
    reason: Reason | None = None
    """Why the latest try at the present step failed."""
    passed: dict[str, Ending] = field(default_factory=dict)
    """The steps that were left unanswered, and how."""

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

    def decision(self, *more: Take) -> Decision:
        asked = {step.name for step in self.steps if self.passed.get(step.name) != "skipped"}
        return decide([*self.takes, *more], self.policy, language=self.language, asked=asked)

    def add(self, take: Take) -> TakeRecord:
        """Make a take this visit's, and return its record."""
        decision = self.decision(take)
        take = take._replace(record=decision.records[-1])
        if take.task.follows and not take.record.reason:
            take = with_assessment(take, decision.assessment)
        owner = {"visit": self.id, "participant": self.code and self.code.text}
        has = take.record.__struct_fields__
        record = replace(take.record, **{name: owner[name] for name in owner if name in has})
        self.takes.append(take._replace(record=record))
        return record

    def advance(self) -> bool:
        """Go to the next step that can be asked, and say whether there is one."""
        answered = {None, *(take.task.name for take in self.takes if not take.record.reason)}
        for place in range(self.place + 1, len(self.steps)):
            if self.steps[place].follows in answered:
                self.place, self.failures, self.reason = place, 0, None
                return True
        return False

    def record(self, ending: Ending, *, shown: bool, **known: object) -> Visit:
        if ending == "finished":
            ending = next(iter(self.passed.values()), ending)
        return visit_record(
            self.decision(),
            id=self.id,
            participant=self.code and self.code.text,
            language=self.language,
            ending=ending,
            shown=shown,
            **known,
        )
