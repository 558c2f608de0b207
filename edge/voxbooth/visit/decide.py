"""The one decision. The booth, `score`, `calibrate` and the trainer's evaluation all call it.

A take is first `examined` by itself, as soon as it has been heard. `decide` then holds a visit's
takes against each other, assesses those that are left, `settle`s what the voice comes to, and lets
the answers raise that. All are pure.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from voxbooth.core.questionnaire import Questionnaire
from voxbooth.core.records import TYPICAL, LeftOut, Priority, Reason, Sentence, TakeRecord
from voxbooth.model.hearing import FAULTS
from voxbooth.model.policy import Policy
from voxbooth.visit.assessment import Assessment, assess
from voxbooth.visit.objections import first_objection
from voxbooth.visit.ownership import against_the_rest
from voxbooth.visit.priority import prioritised
from voxbooth.visit.tasks import TASKS, task_of
from voxbooth.visit.tasks.base import Facts, Take
from voxbooth.visit.tasks.questions import answers_in

_NO_QUESTIONS = Questionnaire()


class Decision(NamedTuple):
    assessment: Assessment
    reason: Reason | None
    """Why there is no verdict."""
    records: Sequence[TakeRecord]
    """Those of all the takes. Each that does not count has its reason."""
    priority: Priority | None = None
    other_sound_s: float = 0.0
    """Of sound that lay between the takes. It is reported beside speech that counted."""

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        """What was heard and did not count, longest first."""
        seconds: defaultdict[tuple[str, Reason], float] = defaultdict(float)
        for record in self.records:
            if record.reason:
                seconds[task_of(record).name, record.reason] += record.duration_s or 0
        spoken = [at for at in self.records if isinstance(at, Sentence) and not at.reason]
        if spoken and (other_s := self.other_sound_s + sum(at.left_out_s for at in spoken)):
            seconds["sentence", "other_sound"] = other_s
        parts = (LeftOut(*which, round(total_s, 3)) for which, total_s in seconds.items())
        return tuple(sorted(parts, key=lambda part: -part.duration_s))

    def fields(self, record_type: Any) -> dict[str, Any]:
        """Return all that it says for which a type of record has a field."""
        fields = self.assessment._asdict() | {"reason": self.reason, "priority": self.priority}
        fields["left_out"] = self.left_out
        findings: list[str] = []
        for task in TASKS.values():
            if counted := [at for at in self.records if task_of(at) is task and not at.reason]:
                summary = task.summarise(counted)
                findings += summary.get("findings", ())
                fields |= summary | {"findings": tuple(dict.fromkeys(findings))}
        return {name: fields[name] for name in record_type.__struct_fields__ if name in fields}


def examined(take: Take, policy: Policy) -> Take:
    """Return a take with its first reason to retry, or else with what it comes to alone."""
    alone = assess([take], policy)
    facts = take.facts
    if alone.score is not None:
        facts = facts._replace(margin=alone.score - alone.threshold)
    take = take._replace(facts=Facts())
    if reason := first_objection(facts, policy):
        return spoilt(take, reason)
    return with_assessment(take, alone)


def decide(
    takes: Sequence[Take],
    policy: Policy,
    *,
    language: str | None = None,
    asked: Collection[str] = (),
    questionnaire: Questionnaire = _NO_QUESTIONS,
) -> Decision:
    """Decide one person's takes and answers. `asked` names the tasks that they were to do."""
    takes = _objected_to(takes, against_the_rest(takes, policy.limits), policy)
    assessment = assess(_answered(takes), policy, language)
    if assessment.grounds == ("score",) and "sentence" in assessment.basis:
        # Each vowel's own referral has been doubted already. This is the one that speech adds.
        doubt = Facts(
            margin=(assessment.score or 0) - assessment.threshold,
            suspicion=max(take.voice.suspicion for take in _answered(takes) if take.voice),
        )
        doubts = [
            doubt if at.task.accepts == "speech" and not at.record.reason else Facts()
            for at in takes
        ]
        takes = _objected_to(takes, doubts, policy)
        assessment = assess(_answered(takes), policy, language)
    voice = settle(assessment, [take.record for take in takes], asked)
    both, priority = prioritised(voice.assessment, answers_in(voice.records), policy, questionnaire)
    return voice._replace(assessment=both, priority=priority)


def _objected_to(takes: Sequence[Take], facts: Sequence[Facts], policy: Policy) -> list[Take]:
    return [
        spoilt(take, reason) if (reason := first_objection(its, policy)) else take
        for take, its in zip(takes, facts, strict=True)
    ]


def _answered(takes: Sequence[Take]) -> list[Take]:
    return [take for take in takes if not take.record.reason]


def settle(
    assessment: Assessment, records: Sequence[TakeRecord], asked: Collection[str]
) -> Decision:
    """A voice is not `typical` while a task that was asked for was tried and never answered."""
    answered = {task_of(record).name for record in records if not record.reason}
    deciding = (record for record in records if task_of(record).decides)
    failed = [record for record in deciding if task_of(record).name not in answered]
    if assessment.score is None:
        failed = [record for record in failed if task_of(record).opens_visit]
        return Decision(assessment, _main_reason(failed) or "no_vowel", records)
    reason = _main_reason([record for record in failed if task_of(record).name in asked])
    if reason and assessment.verdict == TYPICAL:
        withheld = Assessment(assessment.threshold, calibration=assessment.calibration)
        return Decision(withheld, reason, records)
    return Decision(assessment, None, records)


def spoilt(take: Take, reason: Reason) -> Take:
    voice = take.voice
    if voice and reason in (*FAULTS, "no_vowel"):
        voice = voice._replace(timbre=(), colour=())
    return take._replace(record=take.task.spoil(take.record, reason), voice=voice)


def with_assessment(take: Take, assessment: Assessment) -> Take:
    """Write a score into a take's record, from which a visit is concluded after a power cut."""
    if assessment.score is None:
        return take
    has = take.record.__struct_fields__
    fields = {name: value for name, value in assessment._asdict().items() if name in has}
    return take._replace(record=replace(take.record, **fields))


def longest(records: Sequence[TakeRecord]) -> TakeRecord | None:
    """Of several failed takes, this one speaks for them all."""
    return max(reversed(records), key=lambda record: record.duration_s or 0, default=None)


def _main_reason(failed: Sequence[TakeRecord]) -> Reason | None:
    return record.reason if (record := longest(failed)) else None
