"""Checking takes as they are heard: each by itself, and then against the visitor's others."""

from collections.abc import Sequence

from msgspec.structs import replace

from voxbooth.core.records import Reason, TakeRecord
from voxbooth.model.hearing import FAULTS
from voxbooth.model.policy import Policy
from voxbooth.visit.assessment import Assessment, assess, with_evidence
from voxbooth.visit.objections import first_objection
from voxbooth.visit.ownership import against_the_rest
from voxbooth.visit.tasks.base import Facts, Take


def examined(take: Take, policy: Policy) -> Take:
    """Return a take with its first reason to retry, or else with what it comes to alone."""
    alone = assess([take], policy)
    facts = take.facts
    if alone.score is not None:
        facts = facts._replace(margin=alone.score - alone.threshold)
    take = take._replace(facts=Facts())
    if reason := first_objection(facts, policy):
        return spoilt(take, reason)
    return take._replace(record=with_assessment(take.record, alone))


def compared(
    earlier: Sequence[Take], takes: Sequence[Take], policy: Policy, language: str | None
) -> list[Take]:
    """Hold new takes against all of a visit's, and give those that count their evidence.

    Speech that is far fainter than the rest, or is another voice, gets that as its reason.
    """
    standings = against_the_rest([*earlier, *takes], policy.limits)[len(earlier) :]
    reasons = (first_objection(facts, policy) for facts in standings)
    return [
        with_evidence(spoilt(take, reason) if reason else take, policy, language)
        for take, reason in zip(takes, reasons, strict=True)
    ]


def spoilt(take: Take, reason: Reason) -> Take:
    """Give a take a reason, and drop what would describe that fault and not the voice."""
    voice = take.voice
    if voice and reason in (*FAULTS, "no_vowel"):
        voice = voice._replace(timbre=(), colour=())
    return take._replace(record=take.task.spoil(take.record, reason), voice=voice)


def with_assessment(record: TakeRecord, assessment: Assessment) -> TakeRecord:
    """Copy a score, and what goes with it, into those fields that a take's record has."""
    if assessment.score is None:
        return record
    fields = assessment._asdict()
    return replace(
        record, **{name: fields[name] for name in fields.keys() & record.__struct_fields__}
    )
