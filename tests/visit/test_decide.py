import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.made_up_takes import POLICY, held, read
from voxbooth.core.records import LeftOut, Recording
from voxbooth.screening.recording import visit_of
from voxbooth.visit.objections import first_objection
from voxbooth.visit.results import result_fields
from voxbooth.visit.tasks.base import Facts

ratings = st.floats(-30, 130)


def result(*takes, policy=POLICY, language="en"):
    decision = visit_of(takes, "", policy, language).history.decision
    return Recording(**result_fields(decision, Recording), file="", model="")


@given(ratings, st.none() | ratings, st.sampled_from([None, "en", "es"]), st.floats(0.02, 1))
def test_no_severe_voice_is_typical_at_any_threshold(vowel, speech, language, threshold):
    together = replace(POLICY.sentence, threshold=threshold)
    policy = replace(POLICY, threshold=threshold, sentence=together)
    takes = [held(0.01, severity=vowel), *([] if speech is None else [read(0.01, severity=speech)])]
    found = result(*takes, policy=policy, language=language)
    is_severe = found.severity >= 40
    assert (found.verdict == "refer") == (found.score >= found.threshold) == is_severe
    assert found.grounds == ("severe_rating",) * is_severe
    assert 0 <= found.severity <= 100
    assert found.strain is None


def test_a_referral_names_all_that_raised_it():
    assert result(held(0.1)).grounds == ()
    assert result(held(0.1, findings=("tremor", "diplophonia"))).grounds == ("diplophonia",)
    found = result(held(0.9, severity=70, findings=("diplophonia",)))
    assert (found.grounds, found.score) == (("score", "severe_rating", "diplophonia"), 0.9)


def test_takes_are_pooled_by_their_length_but_a_clear_vowel_hides_no_severe_one():
    clear = held(0.1, severity=10, duration_s=3.0, cpps_db=16.0)
    found = result(clear, held(0.3, severity=30, duration_s=1.0, cpps_db=8.0))
    assert (found.score, found.severity, found.cpps_db) == pytest.approx((0.15, 15, 14))
    assert (found.phonations, found.duration_s) == (2, 4)
    assert result(clear, held(0.3, severity=50, duration_s=1.0)).grounds == ("severe_rating",)


@pytest.mark.parametrize(
    ("reason", "reading"),
    [
        ("noisy", read(reason="noisy")),
        ("other_voice", read(voice=3)),
        ("faint", read(level_dbfs=-42.0)),
    ],
)
def test_a_reading_that_could_not_be_used_never_leaves_typical(reason, reading):
    cleared = result(held(0.1), reading)
    assert (cleared.verdict, cleared.reason, cleared.score) == ("retry", reason, None)
    assert cleared.left_out == (LeftOut("sentence", reason, 4.0),)
    assert result(held(0.9), reading).verdict == "refer"
    assert result(held(0.1), reading, language=None).verdict == "typical"
    again = result(held(0.1), reading, read(0.7))
    assert (again.score, again.basis, again.speech_s) == (0.7, ("vowel", "sentence"), 4)


def test_levels_compare_within_one_file_only():
    fainter = read(0.7, level_dbfs=-50.0)._replace(file=2)
    assert result(held(0.1), fainter).score == 0.7


def test_the_booths_faults_come_before_the_visitors_and_a_severe_voice_may_waver():
    short = Facts(duration_s=0.5, least_duration_s=1.0, glide_semitones=9)
    assert first_objection(short._replace(snr_db=5), POLICY) == "noisy"
    assert first_objection(short, POLICY) == "too_short"
    wavering = short._replace(duration_s=2)
    assert first_objection(wavering, POLICY) == "unsteady"
    assert first_objection(wavering._replace(severity=70), POLICY) is None
