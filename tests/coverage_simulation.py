"""How often `ci95` holds the truth when a small decoder is refitted in every leave-one-subject-out fold."""

import numpy as np
from scipy import special, stats

from bench.stats.cells import Cell
from bench.stats.measurement import measure

FEATURES, WINDOWS = 8, 20  # per class and session


def _cohort(random, sessions, effect):
    """(cells, class, windows, features): subjects differ in offset and in effect, sessions in offset."""
    subject = np.repeat(np.arange(len(sessions)), sessions)
    offset = 0.4 * random.standard_normal((len(sessions), FEATURES))[subject]
    offset += 0.15 * random.standard_normal(offset.shape)
    pattern = (
        effect * (np.eye(FEATURES)[0] + 0.35 * random.standard_normal((len(sessions), FEATURES)))[subject]
    )
    means = offset[:, None] + np.array([-0.5, 0.5])[:, None] * pattern[:, None]
    return subject, means[:, :, None] + random.standard_normal((len(subject), 2, WINDOWS, FEATURES))


def _leave_one_out(subject, x):
    """The nearest-class-mean decoder of each fold: (S, features) directions and (S,) thresholds."""
    training = subject[None] != np.arange(subject.max() + 1)[:, None]
    means = np.einsum("sc,ckf->skf", training / training.sum(axis=1, keepdims=True), x.mean(axis=2))
    direction = means[:, 1] - means[:, 0]
    return direction, np.sum(direction * means.mean(axis=1), axis=1)


def _accuracy_on_new_people(direction, threshold, effect):
    norm = np.linalg.norm(direction, axis=1) * np.sqrt(1 + 0.4**2 + 0.15**2 + (0.35 * effect / 2) ** 2)
    half = effect * direction[:, 0] / 2
    return np.mean(special.ndtr((half - threshold) / norm) + special.ndtr((half + threshold) / norm)) / 2


def simulate(subjects, effect, unequal, draws, seed=0):
    """Coverage of the expected score on a new person, width over the plain t interval's, and rejections."""
    random = np.random.default_rng([seed, subjects])
    sessions = np.where(unequal & (np.arange(subjects) % 5 == 0), 3, 1)  # as in PROTEUS
    truths, intervals, widths, rejections = [], [], [], []
    for _ in range(draws):
        subject, x = _cohort(random, sessions, effect)
        direction, threshold = _leave_one_out(subject, x)
        second = np.einsum("ckwf,cf->ckw", x, direction[subject]) > threshold[subject, None, None]
        correct = (second == np.array([False, True])[:, None]).sum(axis=2)
        cells = [
            Cell(subject=str(who), session=str(n), context="", windows=[WINDOWS] * 2, correct=hits)
            for n, (who, hits) in enumerate(zip(subject, correct.tolist(), strict=True))
        ]
        estimate = measure(cells).estimate(refitted=True)
        truths.append(_accuracy_on_new_people(direction, threshold, effect))
        intervals.append(estimate.interval())
        rejections.append(estimate.p_value(0.5) < 0.05)
        widths.append(np.std(np.bincount(subject, correct.mean(axis=1) / WINDOWS) / sessions, ddof=1))
    low, high = np.transpose(intervals)
    plain = 2 * stats.t.ppf(0.975, subjects - 1) * np.mean(widths) / np.sqrt(subjects)
    truth = np.mean(truths)
    return (
        np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high)),
        np.mean(high - low) / plain,
        np.mean(rejections),
    )
