"""What `adaptive` makes of a new person's labelled trials."""

import numpy as np
import reference_windows
from sklearn.linear_model import Ridge

import bench
from bench.models.adaptive.personal import fit_personal
from bench.models.adaptive.scaling import unscaled
from bench.models.adaptive.views.view import Regression

COHORT = "simulated:subjects=4,sessions=1,optodes=0,seconds=2"


def curve(data, shots, out):
    model = bench.run("adaptive", "few-shot", data, shots=shots, out=out, jobs=1).models["adaptive"]
    return {count: point.score for count, point in model.shots.items()}


def test_it_goes_from_chance_to_mastery_where_each_person_has_their_own_pattern(tmp_path):
    scores = curve(f"{COHORT},trials=100,patterns=own,effect=3", [20], tmp_path)
    assert scores[0] < 0.65
    assert scores[20] > 0.9


def test_a_few_trials_cost_nothing_where_people_are_alike(tmp_path):
    scores = curve(f"{COHORT},channels=6,trials=80", [1, 2], tmp_path)
    assert scores[0] > 0.65
    assert min(scores[1], scores[2]) >= scores[0] - 0.01


def test_it_learns_a_persons_own_response_to_codes(tmp_path):
    data = "simulated:paradigm=cvep,patterns=own,subjects=3,sessions=1,channels=8,classes=4,trials=120"
    scores = curve(data, [20], tmp_path)
    assert scores[20] > scores[0] + 0.2


def test_flat_calibration_trials_do_no_harm(tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(120) % 2
    x = random.normal(0, 10, (120, 4, 128))
    x[y == 1, 0] *= 3
    x[:4] = 0
    windows = bench.from_arrays(X=x, y=y, subject=np.arange(120) // 40, sfreq=128)
    assert curve(windows, [2], tmp_path)[2] > 0.9


def test_a_personal_classifier_is_a_ridge_regression():
    x = np.random.default_rng(0).normal(size=(10, 30)).astype(np.float32)
    label = np.arange(10) % 2
    columns = np.arange(30)
    fitted = fit_personal(x, label, np.zeros((10, 2)), Regression(columns, columns.reshape(5, 6), unscaled))
    penalty = np.median(np.sum((x - x.mean(axis=0)) ** 2, axis=1))
    expected = Ridge(penalty).fit(x, 2 * label - 1).predict(x)
    np.testing.assert_allclose(fitted.scores(x)[:, 1, 0], expected, atol=2e-3)


def test_calibration_helps_on_real_flicker(real_data, tmp_path):
    scores = curve(reference_windows.ssvep_exo(real_data), [2, 10], tmp_path)
    assert scores[2] >= scores[0] - 0.01
    assert scores[10] > scores[0] + 0.05
