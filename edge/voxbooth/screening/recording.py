"""Screening whole files as one visit, and pooling their takes into one result."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from voxbooth.audio.files.decoded import Coding
from voxbooth.core.clock import Floats
from voxbooth.core.records import Reason, Recording, TakeRecord
from voxbooth.model.loading import Model
from voxbooth.model.policy import Policy
from voxbooth.screening.ear import Ear
from voxbooth.screening.screener import Found
from voxbooth.visit.decide import Decision, decide, longest
from voxbooth.visit.objections import first_objection
from voxbooth.visit.quality_index import avqi_fields, keeping_audio
from voxbooth.visit.tasks import TASKS
from voxbooth.visit.tasks.base import Facts, Source, Take
from voxbooth.visit.tasks.sentence import SENTENCE
from voxbooth.visit.tasks.vowel import VOWEL


def screen_recording(
    blocks: Iterable[Floats],
    rate_hz: int,
    model: Model,
    *,
    file: str,
    coding: Coding | None = None,
    **options: Any,
) -> Iterator[Found | Recording]:
    """Yield one file's records as they arise, and its `Recording` last."""
    visit = RecordedVisit(model, **options)
    yield from visit.screen(blocks, rate_hz, coding)
    yield visit.result(file)


class RecordedVisit:
    """The files of one person's turn. Past a minute of audio, a take adds only its record."""

    def __init__(
        self,
        model: Model,
        *,
        language: str | None = None,
        min_duration_s: float = 1.0,
        policy: Policy | None = None,
    ) -> None:
        self._model, self._policy = model, policy or model.card
        self._language, self._min_duration_s = language, min_duration_s
        self._takes: list[Take] = []
        self._files = 0
        self._other_sound_s = 0.0
        self._unheard: Reason | None = None
        """Why a file may hold a vowel that was not even noticed."""

    def screen(
        self, blocks: Iterable[Floats], rate_hz: int, coding: Coding | None = None
    ) -> Iterator[Found]:
        """Yield the records of one more file."""
        policy, self._files = self._policy, self._files + 1
        ear = Ear(
            self._model, rate_hz, min_duration_s=self._min_duration_s, policy=policy, coding=coding
        )
        ear.finds = tuple(TASKS.values())
        if SENTENCE.suits(policy):
            ear.listen_for(SENTENCE)
        self._unheard = first_objection(Facts(source=Source(rate_hz)), policy) or self._unheard
        for heard in chain(chain.from_iterable(map(ear.feed, blocks)), ear.finish()):
            if isinstance(heard, Take):
                self._takes.append(keeping_audio(self._takes, heard._replace(file=self._files)))
            yield heard.record if isinstance(heard, Take) else heard
        self._other_sound_s += ear.other_sound_s

    def counted(self, *, with_speech: bool = True) -> list[Take]:
        """Return the takes on which the result rests."""
        takes, decision = self._decide(with_speech)
        return [at for at, its in zip(takes, decision.records, strict=True) if not its.reason]

    def _decide(self, with_speech: bool) -> tuple[list[Take], Decision]:
        """Naming a language is how the sentence is asked for, as a booth asks with its prompt."""
        takes = [take for take in self._takes if with_speech or take.task is VOWEL]
        asked = [SENTENCE.name] * bool(self._language)
        return takes, decide(takes, self._policy, language=self._language, asked=asked)

    def result(self, file: str, *, with_speech: bool = True) -> Recording:
        takes, decision = self._decide(with_speech)
        decision = decision._replace(other_sound_s=self._other_sound_s * with_speech)
        fields = decision.fields(Recording)
        vowel, speech = (
            _failed([at for at in decision.records if isinstance(at, task.record_type)])
            for task in (VOWEL, SENTENCE)
        )
        if vowel:  # A therapist can use the measures that its fault leaves true.
            summary = VOWEL.summarise([vowel]).items()
            fields |= {
                name: value for name, value in summary if name in Recording.__struct_fields__
            }
        elif not fields.get("phonations"):
            fields["reason"] = self._unheard or decision.reason
        return Recording(
            **fields,
            **avqi_fields(takes, decision.records),
            file=file,
            model=self._model.sha256,
            language=self._language,
            speech_reason=speech.reason if speech else None,
        )


def _failed(records: list[TakeRecord]) -> TakeRecord | None:
    """If none of a task's takes was answered, return the one that speaks for them."""
    return longest(records) if all(record.reason for record in records) else None
