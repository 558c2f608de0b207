"""The one decision: from the records of a visit's takes and answers to its result.

It reads only what is logged. So the booth, `score`, the trainer, a restart after a power cut and a
hub all call it, and all come to the same result.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

from voxbooth.core.criteria import Criteria
from voxbooth.core.questionnaire import (
    HOARSE_VOICE,
    PROMPT_APPOINTMENT,
    REFERRED_VOICE,
    Priority,
    most_pressing,
)
from voxbooth.core.records import REFER, TYPICAL, Phonation, Reason, Sentence, TakeRecord
from voxbooth.visit.assessment import Assessment, assess_records
from voxbooth.visit.tasks.questions import answers_in
from voxbooth.visit.tasks.sentence import SENTENCE


class Decision(NamedTuple):
    assessment: Assessment
    """With the verdict and the grounds of the voice and the answers together."""
    voice_verdict: str
    """The verdict before the answers raised it."""
    reason: Reason | None
    """Why the voice has no verdict."""
    priority: Priority | None
    by_appointment: bool
    """Whether an urgent result calls for a prompt appointment, and not for staff at once."""
    records: Sequence[TakeRecord]
    """One record for each take, including rejected ones, which carry a `reason`."""

    @property
    def needs_staff_now(self) -> bool:
        return self.priority == "urgent" and not self.by_appointment


def decide(records: Sequence[TakeRecord], criteria: Criteria) -> Decision:
    """Decide one person's takes and answers. An answer can raise a result, and never lowers one."""
    voice = assess_records(_answered(records), criteria)
    if fault := _fault_that_may_refer(voice, _answered(records)):
        records = [
            SENTENCE.spoil(record, fault)
            if isinstance(record, Sentence) and not record.reason
            else record
            for record in records
        ]
        voice = assess_records(_answered(records), criteria)
    reason = _reason_for_no_verdict(voice, records, criteria)
    if reason and voice.score is not None:
        voice = Assessment(voice.threshold, calibration=voice.calibration)
    questionnaire, told = criteria.questionnaire, (answers_in(records), voice_terms(voice.verdict))
    raised = questionnaire.grounds(*told)
    by_appointment = PROMPT_APPOINTMENT in raised and not questionnaire.emergencies(*told)
    priorities = list(raised.values())
    if voice.verdict == REFER:
        priorities += [
            questionnaire.plain_voice if voice.is_plain else questionnaire.borderline_voice
        ]
    both = voice._replace(verdict=REFER, grounds=(*voice.grounds, *raised)) if raised else voice
    return Decision(both, voice.verdict, reason, most_pressing(priorities), by_appointment, records)


def voice_terms(voice_verdict: str) -> tuple[str, ...]:
    """Return the terms about the voice that a questionnaire's conditions can use."""
    is_hoarse, is_referred = voice_verdict != TYPICAL, voice_verdict == REFER
    return (HOARSE_VOICE,) * is_hoarse + (REFERRED_VOICE,) * is_referred


def longest_if_all_failed(records: Sequence[TakeRecord], kind: type) -> TakeRecord | None:
    """If a task was tried and never answered, return its longest take, whose reason is reported."""
    tries = [record for record in records if isinstance(record, kind)]
    if not all(record.reason for record in tries):
        return None
    return max(reversed(tries), key=lambda record: record.duration_s or 0, default=None)


def _answered(records: Sequence[TakeRecord]) -> list[TakeRecord]:
    return [record for record in records if not record.reason]


def _fault_that_may_refer(voice: Assessment, answered: Sequence[TakeRecord]) -> Reason | None:
    """Return a suspected fault of the recording that could explain a referral by the sentence."""
    if voice.grounds != ("score",) or "sentence" not in voice.basis:
        return None
    spoken = (record for record in answered if isinstance(record, Phonation | Sentence))
    shift, fault = max(
        (each.evidence.shift, each.evidence.fault) for each in spoken if each.evidence
    )
    return cast(Reason, fault) if (voice.score or 0) - voice.threshold < shift else None


def _reason_for_no_verdict(
    voice: Assessment, records: Sequence[TakeRecord], criteria: Criteria
) -> Reason | None:
    """A voice is not typical if its reading was tried and failed: hoarseness is often the cause."""
    if voice.score is None:
        vowel = longest_if_all_failed(records, Phonation)
        return vowel.reason if vowel else "no_vowel"
    reading = longest_if_all_failed(records, Sentence)
    is_withheld = voice.verdict == TYPICAL and criteria.needs_reading
    return reading.reason if reading and is_withheld else None
