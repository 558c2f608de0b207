"""Checking that a manifest's speakers are different people, which every split relies on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from voxbooth.core.errors import VoxboothError
from voxbooth_trainer.arrays import Mask, Reals
from voxbooth_trainer.corpora.audio import load_signal
from voxbooth_trainer.corpora.importers.folders import GUESS_COLUMN, speaker_is_guessed
from voxbooth_trainer.corpora.manifest import SENTENCE, Entry
from voxbooth_trainer.dataset.voiceprints import MIN_RECORDINGS, likenesses, voiceprint
from voxbooth_trainer.workers import SERIAL, Workers, reproducible_arithmetic

# Joining two strangers costs a split little, so a guess gives way to a faint likeness.
# A name that a person gave is only questioned, and only for what is nearly a copy.
GUESSED_SIMILARITY = 0.6
NAMED_SIMILARITY = 0.9
# Among more recordings strangers come closer by chance, so each tenfold asks for 0.1 more.
CROWD = 500
# Chains of likenesses must not join so many that no folds can be made.
LARGEST_SHARE = 0.25
PAIRS_SHOWN = 3


class AlikePair(msgspec.Struct, frozen=True):
    speakers: tuple[str, str]
    files: tuple[str, str]
    similarity: float


class SpeakerCheck(msgspec.Struct, frozen=True, kw_only=True):
    """`speaker_check` in metrics.json."""

    recordings: int
    guessed: int
    """Recordings whose speaker was guessed from the file's name."""
    compared: int
    joined: dict[str, list[str]]
    """Guessed speakers who count as one, under the name that they now share."""
    alike: list[AlikePair]
    """Speakers who sound alike, and still count as two."""

    def renamed(self, entries: Sequence[Entry]) -> list[Entry]:
        shared = {name: first for first, names in self.joined.items() for name in names}
        return [replace(e, speaker=shared.get(e.speaker, e.speaker)) for e in entries]

    def warnings(self) -> Iterator[str]:
        if self.guessed:
            yield (
                f"The speakers of {self.guessed} of {self.recordings} recordings were only guessed "
                "from file names. If one person has several names, the figures are too good. "
                f"Correct the manifest's column speaker, then delete the column {GUESS_COLUMN}."
            )
            yield (
                f"{self._finding()} The check is rough: it misses most takes from another day or "
                "at another pitch, and joins a few strangers."
            )
        if self.alike:
            pairs = "; ".join(" and ".join(pair.files) for pair in self.alike[:PAIRS_SHOWN])
            more = len(self.alike) - PAIRS_SHOWN
            yield (
                f"These sound like one voice under two speakers: {pairs}"
                f"{f'; and {more} more pairs' if more > 0 else ''}. A model may be tested on a "
                "voice that it learned from. Listen to them, and give each person one name."
            )

    def _finding(self) -> str:
        if not self.compared:
            return "There are too few recordings to check for one voice under several names."
        if not self.joined:
            found = "could not join any of those names" if self.alike else "found none alike"
            return f"A check of the voices {found}."
        example = max(self.joined.values(), key=len)
        names, voices = sum(map(len, self.joined.values())), len(self.joined)
        return (
            f"{names} of those names sound like only {voices} "
            f"{'voice' if voices == 1 else 'voices'}, such as {' and '.join(example[:2])}. "
            "Names that sound alike were counted as one speaker."
        )


def check_speakers(
    entries: Sequence[Entry],
    workers: Workers = SERIAL,
    *,
    test: Mask | None = None,
    fewest: int = 0,
) -> SpeakerCheck:
    """Compare the voices, and join guessed speakers who sound alike.

    Nobody is joined across the edge of `test`, or so that a label has under `fewest` speakers.
    """
    guessed = [speaker_is_guessed(entry) for entry in entries]
    prints = workers.map(_voiceprint, entries, "checking speakers")
    heard = [index for index, found in enumerate(prints) if found is not None]
    if len(heard) < MIN_RECORDINGS:
        heard = []
    groups = _Groups(entries, fewest)
    apart: list[AlikePair] = []
    for similarity, one, other in _likenesses(entries, prints, heard, any(guessed)):
        names = entries[one].speaker, entries[other].speaker
        doubted = guessed[one] or guessed[other]
        if doubted and (test is None or test[one] == test[other]) and groups.join(*names):
            continue
        if doubted or similarity >= NAMED_SIMILARITY:
            files = entries[one].file, entries[other].file
            apart.append(AlikePair(names, files, round(similarity, 3)))
    joined = sorted(sorted(names) for names in groups.sets.subsets() if len(names) > 1)
    closest = {frozenset(pair.speakers): pair for pair in reversed(apart)}
    return SpeakerCheck(
        recordings=len(entries),
        guessed=sum(guessed),
        compared=len(heard),
        joined={names[0]: names for names in joined},
        alike=[pair for pair in apart if closest[frozenset(pair.speakers)] is pair],
    )


class _Groups:
    """Speakers who count as one."""

    def __init__(self, entries: Sequence[Entry], fewest: int) -> None:
        self.sets = DisjointSet(entry.speaker for entry in entries)
        self._labels: dict[str, set[str | None]] = defaultdict(set)
        for entry in entries:
            self._labels[entry.speaker].add(entry.label)
        self._speakers = Counter(label for own in self._labels.values() for label in own)
        self._fewest, self._largest = fewest, LARGEST_SHARE * len(self._labels)

    def join(self, one: str, other: str) -> bool:
        """Return whether the two now count as one."""
        one, other = self.sets[one], self.sets[other]
        if one == other:
            return True
        shared = self._labels[one] & self._labels[other]
        too_few = any(label and self._speakers[label] <= self._fewest for label in shared)
        if too_few or self.sets.subset_size(one) + self.sets.subset_size(other) > self._largest:
            return False
        self._speakers.subtract(shared)
        self.sets.merge(one, other)
        self._labels[self.sets[one]] = self._labels[one] | self._labels[other]
        return True


def _voiceprint(entry: Entry) -> Reals | None:
    try:
        return None if entry.task == SENTENCE else voiceprint(load_signal(entry.path)[0])
    except VoxboothError:
        # Extraction lists every unreadable recording, with its row.
        return None


def _likenesses(
    entries: Sequence[Entry], prints: Sequence[Reals | None], heard: list[int], guessed: bool
) -> list[tuple[float, int, int]]:
    if not heard:
        return []
    faint = GUESSED_SIMILARITY + 0.1 * np.log10(max(1, len(heard) / CROWD))
    least = min(faint, NAMED_SIMILARITY) if guessed else NAMED_SIMILARITY
    speakers = np.unique([entries[index].speaker for index in heard], return_inverse=True)[1]
    with reproducible_arithmetic():
        found = likenesses(np.array([prints[index] for index in heard]), speakers, least)
    return [(similarity, heard[one], heard[other]) for similarity, one, other in found]
