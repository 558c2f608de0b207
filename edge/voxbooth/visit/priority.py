"""How pressing a referral is. Answers can raise a result, and can never take a referral back."""

from voxbooth.core.questionnaire import HOARSE_VOICE, Answers, Questionnaire, most_pressing
from voxbooth.core.records import REFER, TYPICAL, Priority
from voxbooth.model.policy import Policy
from voxbooth.visit.assessment import Assessment


def prioritised(
    voice: Assessment, answers: Answers, policy: Policy, questionnaire: Questionnaire
) -> tuple[Assessment, Priority | None]:
    """Return what the voice and the answers come to together. The score stays the voice's."""
    raised = questionnaire.grounds(answers, [HOARSE_VOICE] * (voice.verdict != TYPICAL))
    # A rule about the voice alone must not turn somebody who was never heard into a referral.
    raised = raised if any(answers.values()) else {}
    priorities = list(raised.values())
    if voice.verdict == REFER:
        is_plain = _is_plain(voice, policy)
        priorities.append(questionnaire.plain_voice if is_plain else questionnaire.borderline_voice)
    if raised:
        voice = voice._replace(verdict=REFER, grounds=(*voice.grounds, *raised))
    return voice, most_pressing(priorities)


def _is_plain(voice: Assessment, policy: Policy) -> bool:
    scoring = policy.sentence if policy.sentence and "sentence" in voice.basis else policy
    return voice.grounds != ("score",) or (voice.score or 0) >= scoring.plain_threshold
