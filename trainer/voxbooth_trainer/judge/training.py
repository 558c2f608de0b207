"""Fitting the judge, and the limits that turn its probabilities into decisions."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from voxbooth.core.clock import Floats
from voxbooth.core.errors import VoxboothError
from voxbooth.model.card import Limits
from voxbooth.model.hearing import CONDITIONS, SOUNDS
from voxbooth_trainer.graphs import GraphBuilder, require_parity
from voxbooth_trainer.judge.examples import UNKNOWN, Described, joined
from voxbooth_trainer.judge.network import JUDGE_ENDS, Encoder, Judge

LIMITS = Limits(
    least_attempt=0.1,
    least_open_vowel=0.6,
    least_gate=0.5,
    least_speech=0.5,
    most_spoilt_vowel=0.8,
    most_spoilt_sentence=0.8,
    most_glide_semitones=7.0,
    least_bit_rates={"": 56_000, "opus": 40_000},
    severe_rating=40.0,
    sentence_share=0.75,
    most_register_change=1.1,
    semitone_range=(-15.0, 15.0),
    most_fall_db=14.0,
)
"""Chosen by cross-validation on the bundled model's data. docs/model-card.md has their effects."""

_PARITY = 1e-3
_REGISTERS = {"f": -1.0, "m": 1.0}


class Source(NamedTuple):
    """The examples that were made of one recording, or of one kind of synthetic sound."""

    examples: Described
    sex: str | None = None


def fit_judge(encoder: Encoder, sources: Sequence[Source], seed: int) -> Judge:
    rows = joined(source.examples for source in sources)
    registers = np.concatenate(
        [np.full(len(at.examples.sounds), _REGISTERS.get(at.sex or "", 0.0)) for at in sources]
    )
    known, sexed = rows.conditions != UNKNOWN, rows.same_voice & (registers != 0)
    _require_every_class(rows, registers[sexed])
    scaler = StandardScaler().fit(rows.descriptions)
    scaled = scaler.transform(rows.descriptions)
    settings: dict[str, Any] = {"batch_size": 128, "max_iter": 14, "random_state": seed}
    with warnings.catch_warnings():
        # The fixed number of passes is part of the regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        networks = (
            MLPClassifier((64,), alpha=0.1, **settings).fit(scaled, rows.sounds),
            MLPClassifier((96,), alpha=0.2, **settings).fit(scaled[known], rows.conditions[known]),
            MLPRegressor(hidden_layer_sizes=(32,), alpha=3, **settings).fit(
                scaled[sexed], registers[sexed]
            ),
        )
    graph = GraphBuilder(np.float32, prefix="judge_")
    parts = [graph.convert(make_pipeline(scaler, at), "encoder_description") for at in networks]
    graph.apply("Concat", *parts, output="judge_findings", axis=1)
    judge = Judge(graph.finish(*JUDGE_ENDS), encoder, LIMITS)
    probe = scaled[::50]
    expected = [*(at.predict_proba(probe) for at in networks[:2]), networks[2].predict(probe)]
    actual = judge.findings(rows.descriptions[::50])
    require_parity("judge", actual, np.column_stack(expected), _PARITY)
    return judge


def _require_every_class(rows: Described, registers: Floats) -> None:
    missing: list[str] = [name for at, name in enumerate(SOUNDS) if at not in rows.sounds]
    missing += [name for at, name in enumerate(CONDITIONS) if at not in rows.conditions]
    missing += [f"the sex {sex}" for sex, at in _REGISTERS.items() if at not in registers]
    if missing:
        raise VoxboothError(
            f"A judge cannot be trained: there is no example of {', '.join(missing)}. It needs "
            "vowels and sentences from many women and men, with the columns `task` and `sex`."
        )
