"""How often a calibration curve's intervals hold the truth, when a small decoder is refitted for each."""

import numpy as np

from bench.engine.fitting import calibration_weight
from bench.stats.predictions import Predictions
from bench.stats.shots import Budget, summarise_shots

FEATURES, TESTED = 8, 20  # test windows per class
SHOTS = (0, 2, 10)
_POOL = max(SHOTS)


def _cohort(random, subjects, shared, own):
    """(subjects, class, windows, features). A person's pattern is part shared, and part their own."""
    offset = 0.4 * random.standard_normal((subjects, 1, FEATURES))
    pattern = shared * np.eye(FEATURES)[0] + own * random.standard_normal((subjects, 1, FEATURES))
    means = offset + np.array([-0.5, 0.5])[:, None] * pattern
    return means[:, :, None] + random.standard_normal((subjects, 2, _POOL + TESTED, FEATURES))


def _answers(x):
    """By budget, the (subjects, class, windows) answers of a nearest-class-mean decoder."""
    totals = x.sum(axis=2)
    others, count = totals.sum(axis=0) - totals, (len(x) - 1) * x.shape[2]
    means = {Budget(0): others / count}
    for shots in SHOTS[1:]:
        own, weight = x[:, :, :shots].sum(axis=2), calibration_weight(count, shots)
        means[Budget(shots)] = (others + weight * own) / (count + weight * shots)
        means[Budget(shots, alone=True)] = own / shots
    tested = x[:, :, _POOL:, None]
    return {
        budget: np.sum((tested - mean[:, None, None]) ** 2, axis=-1).argmin(axis=-1)
        for budget, mean in means.items()
    }


def _curve(answers):
    subject, label, _ = np.indices(answers[Budget(0)].shape).reshape(3, -1)
    ids = [subject.astype(str), *[np.full(len(label), "")] * 3]
    curve = {
        budget: {0: Predictions(("a", "b"), np.arange(len(label)), *ids, label, predicted.ravel())}
        for budget, predicted in answers.items()
    }
    return summarise_shots(curve, refitted=True, metric="balanced-accuracy")


def simulate(subjects, shared, own, draws, seed=0):
    """The lowest coverage over budgets of scores, gains and scores alone; and how often a gain is found.

    The truth is the mean over four times as many cohorts.
    """
    random = np.random.default_rng([seed, subjects])
    many = [_answers(_cohort(random, subjects, shared, own)) for _ in range(4 * draws)]
    label = np.arange(2)[:, None]
    truth = {budget: np.mean([answers[budget] == label for answers in many]) for budget in many[0]}
    curves = [_curve(answers) for answers in many[:draws]]

    def coverage(intervals, value):
        return np.mean([low <= value <= high for low, high in intervals])

    scores, gains, alone = [], [], []
    for shots in SHOTS:
        points = [curve[shots] for curve in curves]
        scores.append(coverage([point.ci95 for point in points], truth[Budget(shots)]))
        if shots:
            gain = truth[Budget(shots)] - truth[Budget(0)]
            gains.append(coverage([point.gain.ci95 for point in points], gain))
            alone.append(coverage([point.alone.ci95 for point in points], truth[Budget(shots, alone=True)]))
    found = np.mean([any(curve[shots].gain.p_holm < 0.05 for shots in SHOTS[1:]) for curve in curves])
    return min(scores), min(gains), min(alone), found
