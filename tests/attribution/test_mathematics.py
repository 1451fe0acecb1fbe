import numpy as np
import pytest
import torch
from scipy import stats

from bench.attribution.anova import one_way, repeated_measures
from bench.attribution.gradients import integrated_gradients, linear_gradients
from bench.attribution.patterns import activation_pattern, spatial_patterns
from bench.attribution.profiles import completeness

random = np.random.default_rng(0)


def test_integrated_gradients_match_closed_forms():
    x, weights, label = random.normal(size=(11, 4)), random.normal(size=(4, 3)), np.arange(11) % 3
    values, change = integrated_gradients(lambda z: z**3 @ torch.tensor(weights), x, label)
    np.testing.assert_allclose(values, linear_gradients(x**3, weights, label), atol=1e-5)
    np.testing.assert_allclose(values.sum(axis=1), change, atol=1e-5)


def test_a_jump_shows_as_a_gap_and_is_not_rescaled_away():
    def network(z):
        return torch.cat([z + 3.0 * (z > 0.5), torch.zeros_like(z)], dim=1)

    values, change = integrated_gradients(network, np.array([[1.0], [0.25]]), np.array([0, 0]))
    np.testing.assert_allclose(values[:, 0], [0.5, 0.125], atol=1e-6)
    found = completeness(values[:, 0], change)
    assert (found.gap, found.within_tenth) == pytest.approx((1.5 / 2.125, 0.5))


def test_a_pattern_ignores_a_channel_that_only_cancels_noise():
    signal, noise = random.normal(size=(2, 20_000))
    x = np.c_[signal + noise, noise]
    np.testing.assert_allclose(activation_pattern(x, x @ [1, -1]), [1, 0], atol=0.03)


def test_spatial_patterns_recover_the_mixing():
    mixing = random.normal(size=(5, 5))
    patterns = spatial_patterns(mixing * [1, 2, 3, 4, 5] @ mixing.T, np.linalg.inv(mixing)[:2])
    for pattern, column in zip(patterns, mixing.T, strict=False):
        np.testing.assert_allclose(pattern, column / column[np.abs(column).argmax()], atol=1e-8)


def test_one_way_anova_is_scipys():
    groups = random.integers(4, size=90)
    values = random.normal(size=90) + 0.2 * groups
    found = one_way("eeg", "x", values, groups)
    assert (found.f, found.p) == pytest.approx(stats.f_oneway(*(values[groups == g] for g in range(4))))
    assert one_way("eeg", "x", values, np.zeros(90)).f is None


def test_repeated_measures_of_two_groups_is_the_paired_t_test():
    values = random.normal(size=(8, 2, 5))
    subject, groups, _ = np.indices(values.shape).reshape(3, -1)
    expected = stats.ttest_rel(*values.mean(axis=2).T).pvalue
    assert repeated_measures(values.ravel(), groups, subject) == pytest.approx(expected)


def test_repeated_measures_keeps_its_level_when_frames_are_correlated():
    subject, frames = np.indices((10, 6)).reshape(2, -1)
    p = [
        repeated_measures(random.normal(size=(10, 6)).cumsum(axis=1).ravel(), frames, subject)
        for _ in range(600)
    ]
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08
