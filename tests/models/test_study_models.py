"""The exported SVM and trees against scikit-learn's own, and the baselines against torch's layers."""

from itertools import combinations

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

import bench
from bench.engine.entries import make_entries
from bench.engine.evaluate import RunSettings, fit_fold
from bench.engine.job import fold_seed
from bench.engine.plan import plan_folds
from bench.models.classical import svm
from bench.models.features.frame_inputs import standardised_frames
from bench.models.neural.networks.baselines import BaselineNetwork


def fitted(model, classes):
    windows = bench.load(f"simulated:subjects=3,trials=13,channels=4,optodes=1,classes={classes}")
    (entry,), fold = make_entries(model, None, windows), plan_folds(windows, "loso", 0).folds[0]
    fit, trainer = fit_fold(windows, entry, fold, RunSettings(jobs=1))
    train, test = trainer.labelled(fold.development), trainer.unlabelled(fold.test).take(slice(None))

    def flat(features):
        x = standardised_frames(features, fit.predictor.mean, fit.predictor.scale)
        return x.reshape(len(x), -1)

    return (
        fit.predictor,
        test,
        flat(train.take(slice(None))),
        train.label,
        flat(test),
        fold_seed(0, model, fold),
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_the_exported_svm_has_scikit_learns_decision_values(classes):
    predictor, features, x, y, held, _ = fitted("svm", classes)
    reference = SVC(class_weight="balanced", decision_function_shape="ovo").fit(x, y)
    margins = predictor.margins(features)
    ours = np.stack([margins[:, i, j] for i, j in combinations(range(classes), 2)], axis=1)
    theirs = reference.decision_function(held)
    np.testing.assert_allclose(ours, -theirs[:, None] if classes == 2 else theirs, atol=2e-3)
    if classes == 2:
        assert (predictor.predict_proba(features).argmax(axis=1) == reference.predict(held)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_exported_forest_has_scikit_learns_probabilities(classes):
    predictor, features, x, y, held, seed = fitted("forest", classes)
    reference = RandomForestClassifier(class_weight="balanced", random_state=seed).fit(x, y)
    np.testing.assert_allclose(predictor.predict_proba(features), reference.predict_proba(held), atol=1e-12)


def test_the_cnn_is_three_convolutions_pooled_over_frames():
    network, x = BaselineNetwork(5, 2, 8, 0.3, True, False).eval(), torch.randn(3, 6, 5)
    expected = x.mT
    for layer in network.embed[::3]:
        kernel = layer.weight.unflatten(1, (3, -1)).mT
        expected = torch.nn.functional.conv1d(expected, kernel, layer.bias, padding=1).relu()
    torch.testing.assert_close(network.represent(x), expected.mean(dim=-1))


@pytest.mark.parametrize("convolution", [False, True])
def test_the_lstms_are_classified_by_their_final_state(convolution):
    network, x = BaselineNetwork(5, 2, 8, 0.3, convolution, True).eval(), torch.randn(3, 6, 5)
    _, (final, _) = network.recur(network.embed(x))
    torch.testing.assert_close(network(x), network.head(final[0]))


def test_the_svm_refuses_too_many_windows_before_any_feature_is_computed(monkeypatch, tmp_path):
    monkeypatch.setattr(svm.SVM, "most_training_windows", 20)
    monkeypatch.setattr("bench.engine.evaluate.stored_features", None)
    source = "simulated:subjects=3,sessions=1,trials=14,channels=3,optodes=0"
    with pytest.raises(bench.InputError, match=r"at most 20 windows.*a fold has 28"):
        bench.run("svm", "loso", source, out=tmp_path, jobs=1)
