"""Fitting the judge, and the limits that turn its probabilities into decisions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from voxbooth.core.clock import Floats, Indices
from voxbooth.core.errors import VoxboothError
from voxbooth.model.hearing import CONDITIONS, SOUNDS
from voxbooth_trainer.corpora.manifest import Entry
from voxbooth_trainer.graphs import GraphBuilder, require_parity
from voxbooth_trainer.judge.examples import UNKNOWN, Described, joined
from voxbooth_trainer.judge.network import JUDGE_ENDS, Encoder, Judge
from voxbooth_trainer.judge.templates import fit_following
from voxbooth_trainer.judge.timbre import Pair, fit_timbre
from voxbooth_trainer.policy import judged_limits

_PARITY = 1e-3
_FEWEST_SPEAKERS = 8
_COMMITTEE = 3
_HIDDEN = 52
_PASSES = 12
_BLUR = 0.5


class Source(NamedTuple):
    """The examples that were made of one recording, or of one kind of synthetic sound."""

    examples: Described
    entry: Entry | None = None


def fit_judge(encoder: Encoder, sources: Sequence[Source], seed: int) -> Judge:
    rows = joined(source.examples for source in sources)
    known = rows.conditions != UNKNOWN
    scaler = StandardScaler().fit(rows.descriptions)
    scaled, pairs = scaler.transform(rows.descriptions), _pairs(sources, scaler)
    _require_every_class(rows, pairs)
    timbre = fit_timbre(pairs)
    sounds = _committee(scaled, rows.sounds, 0.03, seed)
    conditions = _committee(scaled[known], rows.conditions[known], 0.05, seed)
    graph = GraphBuilder(np.float32, prefix="judge_")
    standard = graph.convert(scaler, "encoder_description")
    parts = [
        graph.apply("Mean", *(graph.convert(network, standard) for network in committee))
        for committee in (sounds, conditions)
    ]
    parts.append(graph.affine(standard, timbre.matrix, timbre.offset))
    graph.apply("Concat", *parts, output="judge_findings", axis=1)
    following = fit_following(encoder, [source.entry for source in sources if source.entry])
    judge = Judge(graph.finish(*JUDGE_ENDS), encoder, judged_limits(timbre.likeness), following)
    probe = scaled[::50]
    expected = [
        np.mean([at.predict_proba(probe) for at in all_], 0) for all_ in (sounds, conditions)
    ]
    expected.append(probe @ timbre.matrix + timbre.offset)
    actual = judge.findings(rows.descriptions[::50])
    require_parity("judge", actual, np.column_stack(expected), _PARITY)
    return judge


def _committee(rows: Floats, classes: Indices, penalty: float, seed: int) -> list[MLPClassifier]:
    """On a microphone unlike any in training, one network is sure of itself, and several differ.

    Each pass blurs the rows anew, since another site's descriptions lie a little off these.
    """
    # Little data gets smaller batches, and so enough steps.
    settings = {"alpha": penalty, "batch_size": min(256, 8 + len(rows) // 100)}
    networks = []
    for own in np.random.SeedSequence(seed).generate_state(_COMMITTEE).tolist():
        rng, order = np.random.default_rng(own), np.random.RandomState(own)
        networks.append(MLPClassifier((_HIDDEN,), random_state=order, **settings))
        for _ in range(_PASSES):
            blurred = rows + _BLUR * rng.standard_normal(rows.shape, np.float32)
            networks[-1].partial_fit(blurred, classes, classes=np.unique(classes))
    return networks


def _pairs(sources: Sequence[Source], scaler: StandardScaler) -> list[Pair]:
    found: dict[tuple[object, int], tuple[Entry, Floats]] = {}
    for (descriptions, sounds, conditions, same_voice), entry in sources:
        if entry and entry.at_usual_pitch and entry.sex in ("f", "m"):
            usable = same_voice & np.isin(conditions, (0, 1))
            found[entry.occasion, int(sounds[0])] = entry, scaler.transform(descriptions[usable])
    vowel, speech = SOUNDS.index("open_vowel"), SOUNDS.index("speech")
    return [
        Pair(entry.speaker, entry.sex == "m", rows, found[occasion, speech][1])
        for (occasion, sound), (entry, rows) in found.items()
        if sound == vowel and (occasion, speech) in found
    ]


def _require_every_class(rows: Described, pairs: Sequence[Pair]) -> None:
    missing: list[str] = [name for at, name in enumerate(SOUNDS) if at not in rows.sounds]
    missing += [name for at, name in enumerate(CONDITIONS) if at not in rows.conditions]
    if (
        len({at.speaker for at in pairs}) < _FEWEST_SPEAKERS
        or len({at.is_male for at in pairs}) < 2
    ):
        missing.append(f"both tasks from {_FEWEST_SPEAKERS} women and men")
    if missing:
        raise VoxboothError(
            f"A judge cannot be trained: there is no example of {', '.join(missing)}. It needs "
            "vowels and sentences from many women and men, with the columns `task` and `sex`."
        )
