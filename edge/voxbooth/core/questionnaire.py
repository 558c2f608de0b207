"""The questions that a booth asks, and what the answers come to. docs/questions.md has the file.

Everything here works on *terms*, which are the things that hold for one visitor: an answer, written
`smoker = yes`, the name of a group of answers, the name of a sum that has reached its cut-off, or
`hoarse_voice`. A question that was skipped gives no term, and so is never read as any answer.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple, get_args

from voxbooth.core.records import Priority

HOARSE_VOICE = "hoarse_voice"
"""Holds if the voice is referred, or could not be judged."""
Answers = Mapping[str, str | None]
"""From the questions that were put to the answers, with None for one that was skipped."""
Texts = Mapping[str, str]
"""One text in several languages, by the language's code."""


class Choice(NamedTuple):
    texts: Texts
    points: int = 0


class Question(NamedTuple):
    texts: Texts
    choices: Mapping[str, Choice]
    asked_if: tuple[str, ...] = ()
    """It is asked if any of these terms holds, and always if there are none."""


class Sum(NamedTuple):
    questions: tuple[str, ...]
    cut_off: int


class Rule(NamedTuple):
    priority: Priority
    when: tuple[str, ...]
    """All of these terms must hold."""


class Questionnaire(NamedTuple):
    """A site's questions, and the rules by which answers raise a referral.

    The defaults are those of a booth, or a file, with no questions.
    """

    version: str = ""
    plain_voice: Priority = "soon"
    borderline_voice: Priority = "recheck"
    questions: Mapping[str, Question] = {}
    groups: Mapping[str, tuple[str, ...]] = {}
    """Named groups of terms. A group holds if any of its terms does."""
    sums: Mapping[str, Sum] = {}
    rules: Mapping[str, Rule] = {}
    """By the ground that a referral then names."""

    def terms(self, answers: Answers, also: Collection[str] = ()) -> set[str]:
        terms = {*also, *(term(name, answer) for name, answer in answers.items() if answer)}
        # The points of the questions that were answered are the least that the whole can come to.
        terms |= {name for name, at in self.sums.items() if self._points(at, answers) >= at.cut_off}
        for name, members in self.groups.items():
            terms |= {name} if terms.intersection(members) else set()
        return terms

    def next_question(self, answers: Answers, also: Collection[str] = ()) -> str | None:
        terms = self.terms(answers, also)
        for name, question in self.questions.items():
            if name not in answers and (not question.asked_if or terms & {*question.asked_if}):
                return name
        return None

    def grounds(self, answers: Answers, also: Collection[str] = ()) -> dict[str, Priority]:
        terms = self.terms(answers, also)
        return {name: at.priority for name, at in self.rules.items() if terms.issuperset(at.when)}

    def totals(self, answers: Answers) -> dict[str, int]:
        """Return the sums whose questions were all answered."""
        return {
            name: self._points(each, answers)
            for name, each in self.sums.items()
            if all(answers.get(question) for question in each.questions)
        }

    def _points(self, total: Sum, answers: Answers) -> int:
        given = ((name, answers.get(name)) for name in total.questions)
        return sum(self.questions[name].choices[answer].points for name, answer in given if answer)


def term(question: str, answer: str) -> str:
    return f"{question} = {answer}"


def most_pressing(priorities: Collection[Priority]) -> Priority | None:
    return min(priorities, key=get_args(Priority).index, default=None)


def in_language(texts: Texts, language: str | None) -> str:
    """Return a text in this language or, if the site wrote none, in the first that it did write."""
    return texts.get(language or "") or next(iter(texts.values()))
