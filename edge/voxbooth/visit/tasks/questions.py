"""A few questions, answered by touch. Asking finds much that listening misses."""

import os
from collections.abc import Sequence
from typing import Any, get_args

from voxbooth.core.questionnaire import HOARSE_VOICE, in_language
from voxbooth.core.records import AgeBand, Response, Sex, TakeRecord
from voxbooth.core.snapshot import Wording
from voxbooth.visit.tasks.base import Asking, Take, Task


def answers_in(records: Sequence[TakeRecord]) -> dict[str, str | None]:
    """Return the answers that stand, in the order given. A skipped question has None."""
    answers: dict[str, str | None] = {}
    for record in records:
        if isinstance(record, Response) and record.withdrawn:
            answers.pop(record.question, None)
        elif isinstance(record, Response):
            answers[record.question] = record.answer
    return answers


def _next_question(asking: Asking) -> str | None:
    also = [HOARSE_VOICE] * asking.is_hoarse
    return asking.script.questionnaire.next_question(answers_in(asking.takes), also)


def _say(asking: Asking) -> Wording:
    question = asking.script.questionnaire.questions[_next_question(asking) or ""]
    choices = question.choices.items()
    return Wording(
        "question",
        "question_title",
        passage=in_language(question.texts, asking.language),
        choices=tuple((name, in_language(at.texts, asking.language)) for name, at in choices),
        has_back=bool(answers_in(asking.takes)),
    )


def _touch(asking: Asking, touched: str) -> Take | None:
    questionnaire, answers = asking.script.questionnaire, answers_in(asking.takes)
    name = _next_question(asking) or ""
    if touched == "back" and answers:
        name, answer = answers.popitem()[0], None
    elif touched == "skip" or touched in questionnaire.questions[name].choices:
        answer = answers[name] = None if touched == "skip" else touched
    else:
        return None
    record = Response(
        id=os.urandom(16).hex(),
        question=name,
        answer=answer,
        withdrawn=touched == "back",
        questions_version=questionnaire.version,
        totals=questionnaire.totals(answers),
    )
    return Take(QUESTIONS, record)


def _summarise(records: Sequence[Response]) -> dict[str, Any]:
    asked = answers_in(records)
    answers = {name: answer for name, answer in asked.items() if answer}
    return {
        "answers": answers,
        "skipped_questions": tuple(name for name in asked if name not in answers),
        "totals": records[-1].totals,
        "questions_version": records[-1].questions_version,
        "sex": answers["sex"] if answers.get("sex") in get_args(Sex) else None,
        "age_band": answers["age_band"] if answers.get("age_band") in get_args(AgeBand) else None,
    }


QUESTIONS = Task(
    name="questions",
    record_type=Response,
    accepts="touch",
    touch=_touch,
    say=_say,
    wants_more=lambda asking: _next_question(asking) is not None,
    summarise=_summarise,
    wait_s=15.0,
    default_with="touch",
)
