import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxbooth.model.hearing import Head
from voxbooth.screening.voices import Thresholds, Voice, assess, pooled

ratings = st.floats(-30, 130)


def voice(disorder, severity, duration_s=2.0, **more):
    return Voice(
        Head(disorder, (severity, 10, 20, math.nan)), (0,), 200, -25, duration_s, 0.01, **more
    )


@given(ratings, st.none() | ratings, st.sampled_from([None, "en", "es"]), st.floats(0, 1))
def test_no_severe_voice_is_typical_at_any_threshold(
    bundled_model, held, read, language, threshold
):
    card, thresholds = bundled_model.card, Thresholds.of(bundled_model.card, threshold, threshold)
    speech = None if read is None else voice(-50, read)
    result = assess(card, thresholds, voice(-50, held), speech, language)
    assert (result.score >= result.threshold) == (
        result.ratings["severity"] >= 40 or not result.threshold
    )
    assert 0 <= result.ratings["severity"] <= 100
    assert result.ratings["strain"] is None


def test_a_diplophonic_voice_is_referred(bundled_model):
    card = bundled_model.card
    result = assess(card, Thresholds.of(card, None, None), voice(-50, 0, diplophonic=True))
    assert result.score >= card.highest_threshold >= result.threshold


def test_takes_are_pooled_by_their_length():
    both = pooled([voice(1, 10, 1.0), voice(0, 50, 3.0, diplophonic=True)])
    assert (both.head.disorder, both.head.ratings[0]) == pytest.approx((0.25, 40))
    assert (both.duration_s, both.diplophonic) == (4, True)
