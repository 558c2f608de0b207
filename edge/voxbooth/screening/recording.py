"""Screening whole files as one visit: the takes of all of them go to the booth's own `step`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from voxbooth.audio.files.decoded import Coding
from voxbooth.core.clock import Floats
from voxbooth.core.records import Reason, Recording, TakeRecord, Window
from voxbooth.model.loading import Model
from voxbooth.model.policy import Policy
from voxbooth.screening.ear import Ear
from voxbooth.visit.events import Recorded
from voxbooth.visit.objections import first_objection
from voxbooth.visit.open_visit import OpenVisit, Setup
from voxbooth.visit.quality_index import keeping_audio
from voxbooth.visit.results import result_fields
from voxbooth.visit.state import State
from voxbooth.visit.step import step
from voxbooth.visit.tasks import TASKS
from voxbooth.visit.tasks.base import Facts, Source, Take
from voxbooth.visit.tasks.sentence import SENTENCE
from voxbooth.visit.tasks.vowel import VOWEL

Found = Window | TakeRecord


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


def visit_of(takes: Sequence[Take], model: str, policy: Policy, language: str | None) -> OpenVisit:
    """Make one visit of these takes. Naming a language is how its sentence is asked for."""
    setup = Setup((VOWEL, SENTENCE) if language else (VOWEL,), policy, model, language=language)
    state, _ = step(State(setup, seed=""), Recorded(takes))
    assert state.visit
    return state.visit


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
        return [take for take in self._visit(with_speech).voices if not take.record.reason]

    def result(self, file: str, *, with_speech: bool = True) -> Recording:
        history = self._visit(with_speech).with_measures().history
        fields = result_fields(history.decision, Recording, self._other_sound_s * with_speech)
        if self._unheard and not any(take.task is VOWEL for take in self._takes):
            fields["reason"] = self._unheard
        fields |= history.measures or {}
        return Recording(**fields, file=file, model=self._model.sha256, language=self._language)

    def _visit(self, with_speech: bool) -> OpenVisit:
        takes = [take for take in self._takes if with_speech or take.task is VOWEL]
        return visit_of(takes, self._model.sha256, self._policy, self._language)
