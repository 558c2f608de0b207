"""Exporting and copying a gate. Training a real one takes minutes, and is left to benchmarks."""

import pickle

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from tests.support.scenes import scene, screen, windows
from voxbooth.audio.synthetic import clear_voice, hoarse_voice
from voxbooth.core.clock import HOP_S, RATE_HZ, WINDOW_S
from voxbooth.core.errors import VoxboothError
from voxbooth.features import gate
from voxbooth.features.front_end import window_batches
from voxbooth_trainer.gate.network import NO_VOWEL, bundled_gate, export_gate
from voxbooth_trainer.gate.training import Rows, fit_gate

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def made_up_rows(count, seed):
    """Three classes that overlap, in columns of unlike scale and offset."""
    columns = np.random.default_rng(0)
    centres = columns.normal(0, 0.3, (3, gate.WIDTH))
    scale, offset = columns.uniform(0.1, 10, gate.WIDTH), columns.normal(0, 5, gate.WIDTH)
    classes = np.arange(count) % 3
    noise = np.random.default_rng(seed).standard_normal((count, gate.WIDTH))
    return Rows(np.float32((centres[classes] + noise) * scale + offset), classes)


def fitted(**options):
    features, classes = made_up_rows(300, seed=1)
    scaler = StandardScaler().fit(features)
    network = MLPClassifier((12, 8), max_iter=30, random_state=0, **options)
    return scaler, network.fit(scaler.transform(features), classes), features[:20]


def test_the_graph_answers_new_rows_as_scikit_learn_does():
    scaler, network, probe = fitted()
    exported, new = export_gate(scaler, network, probe), made_up_rows(200, seed=2).features
    expected = network.predict_proba(scaler.transform(new))[:, :NO_VOWEL]
    assert expected.std(axis=0).min() > 0.05
    np.testing.assert_allclose(exported.probabilities(new), expected, atol=1e-4)


def test_a_graph_that_differs_is_refused(monkeypatch):
    scaler, network, probe = fitted()
    monkeypatch.setattr(network, "predict_proba", lambda rows: np.full((len(rows), 4), 0.25))
    with pytest.raises(VoxboothError, match="differs from scikit-learn's"):
        export_gate(scaler, network, probe)


def test_fitting_learns_the_classes_in_their_order_and_follows_the_seed():
    parts, new = [made_up_rows(600, seed) for seed in (1, 2)], made_up_rows(300, seed=3)
    first, again, other = (fit_gate(parts, seed) for seed in (0, 0, 1))
    vowels = first.probabilities(new.features)
    guesses = np.column_stack([vowels, 1 - vowels.sum(axis=1)]).argmax(axis=1)
    assert np.mean(guesses == new.classes) > 0.8
    assert first.graph == again.graph != other.graph


def test_the_copy_of_the_bundled_gate_is_exact_also_in_a_worker_process(bundled_model):
    rows = gate.gate_features(next(window_batches(scene(hoarse_voice(1, RATE_HZ)))))
    expected = bundled_model.run(rows, np.empty((0, bundled_model.front_end.width), np.float32))
    assert np.array_equal(bundled_gate().probabilities(rows), expected.gate)
    sent = pickle.loads(pickle.dumps(bundled_gate()))
    assert np.array_equal(sent.probabilities(rows), expected.gate)


def test_the_trainer_learns_from_the_windows_that_the_booth_scores(bundled_model):
    signal = scene(clear_voice(1.5, RATE_HZ), 1.0, hoarse_voice(1.5, RATE_HZ))
    scored_s = [window.t_s for window in windows(screen(bundled_model, signal))]
    assert len(scored_s) > 30
    assert bundled_gate().vowel_windows(signal) * HOP_S + WINDOW_S / 2 == pytest.approx(scored_s)
