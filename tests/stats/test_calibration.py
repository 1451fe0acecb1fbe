import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from bench.stats.calibration import calibration


def test_true_probabilities_are_calibrated_and_sharpened_ones_are_not():
    random = np.random.default_rng(0)
    probability = random.dirichlet([1, 1, 1], 20_000)
    label = random.multinomial(1, probability).argmax(axis=1)
    found = calibration(label, probability)
    assert found.error < 0.015
    assert found.brier == pytest.approx(brier_score_loss(label, probability))
    assert calibration(label, probability**4 / (probability**4).sum(axis=1, keepdims=True)).error > 0.15


def test_equal_confidences_share_one_bin():
    found = calibration(np.arange(200) % 2, np.tile([0.9, 0.1], (200, 1)))
    assert [*found.confidence, *found.accuracy, found.error] == pytest.approx([0.9, 0.5, 0.4])
