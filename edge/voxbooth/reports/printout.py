"""What one printed sheet shows, of a booth's visit or of a recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from voxbooth.core import quantities
from voxbooth.core.records import Outcome, Phonation, Recording, Sentence, Sex, Visit
from voxbooth.core.wording import remarks
from voxbooth.model.card import Card
from voxbooth.reports.gauges import Gauge, gauges
from voxbooth.reports.rendering import render
from voxbooth.reports.routes import Job
from voxbooth.store.cards import find_cards
from voxbooth.store.queries import Entry, Index

if TYPE_CHECKING:
    from voxbooth.reports.pictures import Picture

Takes = Sequence[Phonation | Sentence]
_OLDER = "Healthy voices score higher with age, and neither threshold nor ranges allow for it."
_AGE_NOTES: dict[str | None, str] = {
    "under_18": "The threshold and the ranges are for adults, and may not hold under 18.",
    "45-59": _OLDER,
    "60+": _OLDER,
}


@dataclass(frozen=True)
class Printout:
    result: Visit | Recording
    takes: Takes
    card: Card | None
    """That of the model that made the result, if it is at hand."""
    sex: Sex | None = None
    pictures: Sequence["Picture"] = ()
    notes: Sequence[str] = ()
    disorder: bool | None = None
    """The clinic's finding, if there is one."""

    @property
    def is_file(self) -> bool:
        return isinstance(self.result, Recording)

    @property
    def answers(self) -> str:
        """What the visitor said, by the names in the site's file of questions."""
        if not isinstance(visit := self.result, Visit):
            return ""
        # A questionnaire's sum comes first, so that a long list is never cut before it.
        said = [f"{name} in total: {total}" for name, total in visit.totals.items()]
        said += [f"{name}: {answer}" for name, answer in visit.answers.items() if name != "sex"]
        said += [f"{name}: skipped" for name in visit.skipped_questions]
        return "; ".join(said).replace("_", " ")

    @property
    def age_note(self) -> str | None:
        return _AGE_NOTES.get(self.result.age_band) if isinstance(self.result, Visit) else None

    @property
    def vowel(self) -> Outcome:
        """What the vowel's measures are read from. A visit with no verdict has none of its own."""
        if self.is_file or self.result.score is not None:
            return self.result
        return longest_vowel(self.takes) or self.result

    @property
    def longest_vowel_s(self) -> float | None:
        return longest_vowel_s(self.takes) or self.vowel.duration_s

    @property
    def ratings(self) -> list[Gauge]:
        return gauges(self.result, quantities.RATINGS, self.card, self.sex)

    @property
    def rated_from(self) -> quantities.Heard:
        return quantities.rated_from(self.result)

    @property
    def of_vowel(self) -> list[Gauge]:
        is_open = self.vowel.reason != "no_vowel"
        return gauges(self.vowel, quantities.OF_VOWEL, self.card, self.sex, comparable=is_open)

    @property
    def of_speech(self) -> list[Gauge]:
        return gauges(self.result, quantities.OF_SPEECH, self.card, self.sex)

    @property
    def has_further_measures(self) -> bool:
        names = ("avqi", "avqi_reason", "max_phonation_s", "range_semitones")
        return any(getattr(self.result, name, None) is not None for name in names)

    @property
    def unused(self) -> list[tuple[str, str, int]]:
        """Why takes were not used, their task and their number, with the commonest first."""
        counts = Counter(
            (take.reason, "vowel" if isinstance(take, Phonation) else "sentence")
            for take in self.takes
            if take.reason
        )
        return [(*why, count) for why, count in counts.most_common()]

    @property
    def traced(self) -> Phonation | None:
        traced = (take for take in self.takes if isinstance(take, Phonation) and take.trace)
        return None if self.is_file else next(traced, None)

    @property
    def warnings(self) -> list[str]:
        if isinstance(self.result, Recording):
            known = self.card.sentence.languages if self.card and self.card.sentence else ()
            return [*remarks(self.result, self.takes, known), *self.notes]
        warnings = {
            "The booth's clock was not synchronised, so the time may be wrong.": (
                self.result.clock_synced is False
            ),
            "This was recorded on the person's own device, in a room that nobody checked.": (
                self.result.own_device
            ),
        }
        return [warning for warning, holds in warnings.items() if holds]


def printouts_of(
    index: Index, entries: Sequence[Entry], job: Job, sex: Sex | None = None
) -> list[Printout]:
    """Return what is printed of some visits. Their models are looked for among the job's."""
    visits = [index.visit(entry) for entry in entries]
    cards = find_cards({visit.model for visit in visits}, map(Path, job.models))
    return [
        Printout(
            visit,
            index.takes_of(visit),
            cards.get(visit.model),
            sex or visit.sex,
            disorder=entry.disorder,
        )
        for entry, visit in zip(entries, visits, strict=True)
    ]


def sheets(
    index: Index, entries: Sequence[Entry], job: Job, sex: Sex | None = None, **values: object
) -> str:
    """Return a page that prints one sheet for each visit."""
    return render(
        "printable.html", job, None, printouts=printouts_of(index, entries, job, sex), **values
    )


def longest_vowel(takes: Takes) -> Phonation | None:
    """Return the longest "aaah", spoilt or not, or else the longest other held sound."""
    held = (take for take in takes if isinstance(take, Phonation) and take.reason != "too_long")
    return max(
        held, key=lambda take: (take.reason != "no_vowel", take.duration_s or 0), default=None
    )


def longest_vowel_s(takes: Takes) -> float | None:
    take = longest_vowel(takes)
    return take.duration_s if take else None
