"""How often each interval holds the truth, and each test rejects a null, beyond the usual score's.

Each function returns shares of its draws. `python tests/speed/intervals.py` prints them all.
"""

import numpy as np
from scipy.special import expit, ndtr

from bench.stats.across import overall_difference
from bench.stats.blocks import person_blocks
from bench.stats.cells import Cell, count_cells
from bench.stats.measurement import METRICS, measure, measure_seeds
from bench.stats.paired import estimate_difference
from bench.stats.predictions import Predictions

FEATURES, WINDOWS = 4, 48  # for each of two decoders; for each subject or run


def _holds(intervals, truth):
    low, high = np.transpose(intervals)
    return np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high))


def _people(random, count, label, effect):
    """(decoder, person, window, feature). People differ in offset and effect; both decoders are as good."""
    shape = (2, count, 1, FEATURES)
    pattern = effect * (np.eye(FEATURES)[0] + 0.35 * random.standard_normal(shape))
    noise = random.standard_normal((2, count, len(label), FEATURES))
    return 0.4 * random.standard_normal(shape) + (label - 0.5)[:, None] * pattern + noise


def _left_out_margins(training, label, tested):
    """(person, window) outputs of the nearest-class-mean decoder that was fitted without each person."""
    means = np.stack([training[:, label == code].mean(axis=1) for code in (0, 1)])  # (class, person, feature)
    of_others = (means.sum(axis=1, keepdims=True) - means) / (len(training) - 1)
    direction = of_others[1] - of_others[0]
    return np.einsum("pwf,pf->pw", tested - of_others.mean(axis=0)[:, None], direction)


def _predictions(margins, label, unit="subject"):
    """`margins` is (units, windows)."""
    ids = dict.fromkeys(("subject", "session", "run", "context"), np.full(margins.size, ""))
    ids[unit] = np.repeat(np.arange(len(margins)), margins.shape[1]).astype(str)
    second = expit(margins.ravel())
    return Predictions(
        ("a", "b"),
        np.arange(margins.size),
        label=np.tile(label, len(margins)),
        predicted=(second > 0.5).astype(int),
        probability=np.column_stack([1 - second, second]),
        **ids,
    )


def by_metric(subjects, rare_share, effect, draws):
    """By metric: coverage of the expected score on a new person, and rejections against chance and of a pair.

    Every leave-one-subject-out fold is refitted.
    """
    random = np.random.default_rng([subjects, int(100 * rare_share)])
    label = (np.arange(WINDOWS) < rare_share * WINDOWS).astype(int)
    outcomes = {metric: [] for metric in METRICS}
    for _ in range(draws):
        first, second = _people(random, subjects, label, effect)
        new_people = _people(random, subjects, label, effect)[0]
        tested = [(first, first), (second, second), (first, new_people)]
        cells = [count_cells(_predictions(_left_out_margins(x, label, y), label)) for x, y in tested]
        for metric in METRICS:
            one, other, on_new = (measure(each, metric) for each in cells)
            pair_p = estimate_difference(one, other, refitted=True).p_value(0)
            outcomes[metric].append((on_new.value, *one.interval(True), one.p_chance(True), pair_p))
    shares = {}
    for metric, rows in outcomes.items():
        truths, low, high, chance_p, pair_p = np.transpose(rows)
        coverage = _holds(np.column_stack([low, high]), truths.mean())
        shares[metric] = coverage, np.mean(chance_p < 0.05), np.mean(pair_p < 0.05)
    return shares


def _cells(random, accuracy):
    """A cell for each subject, whose windows are right with this probability."""
    hits = random.binomial(WINDOWS, np.repeat(accuracy[:, None], 2, axis=1)).tolist()
    return [
        Cell(subject=str(number), session="", context="", windows=[WINDOWS] * 2, correct=correct)
        for number, correct in enumerate(hits)
    ]


def over_seeds(seeds, seed_spread, draws, subjects=10):
    """Coverage, and rejections of a pair, when each seed trains one model that is better or worse for all."""
    random = np.random.default_rng([seeds, subjects])
    subject_spread = 0.2  # in probits, as is `seed_spread`

    def model():
        skills = 0.5 + subject_spread * random.standard_normal(subjects)
        luck = seed_spread * random.standard_normal(seeds)
        return measure_seeds([_cells(random, ndtr(skills + each)) for each in luck], "balanced-accuracy")

    pairs = [(model(), model()) for _ in range(draws)]
    truth = ndtr(0.5 / np.sqrt(1 + subject_spread**2 + seed_spread**2))
    rejected = np.mean([estimate_difference(*pair, refitted=False).p_value(0) < 0.05 for pair in pairs])
    return _holds([first.interval(False) for first, _ in pairs], truth), rejected


def one_person(recorded_runs, effect, draws):
    """Coverage of a person's expected score, and rejections against chance and of a pair.

    Five stretches differ as people do, and each is tested by a decoder fitted to the others. They are five
    runs, or else one run that has to be divided into blocks.
    """
    random = np.random.default_rng(int(recorded_runs))
    label = np.arange(WINDOWS) % 2

    def measured(training, tested):
        margins = _left_out_margins(training, label, tested)
        table = (
            _predictions(margins, label, "run")
            if recorded_runs
            else _predictions(margins.reshape(1, -1), np.tile(label, 5))
        )
        return measure_seeds([count_cells(table)], "balanced-accuracy", person_blocks(table)[1])

    truths, intervals, chance_p, pair_p = [], [], [], []
    for _ in range(draws):
        first, second = _people(random, 5, label, effect)
        one, other = measured(first, first), measured(second, second)
        truths.append(measured(first, _people(random, 5, label, effect)[0]).value)
        intervals.append(one.interval(False))
        chance_p.append(one.p_chance(False))
        pair_p.append(estimate_difference(one, other, refitted=False).p_value(0))
    return (
        _holds(intervals, np.mean(truths)),
        np.mean(np.less(chance_p, 0.05)),
        np.mean(np.less(pair_p, 0.05)),
    )


def across_datasets(datasets, spread, copies, draws):
    """Coverage on these datasets and on a new one, whose expected difference is 0.

    Datasets have 5, 10, 15, ... subjects, and true differences with this `spread`. The first is listed
    `copies` times, as one that shares its recordings.
    """
    random = np.random.default_rng([datasets, copies])
    on_these, on_new = [], []
    for _ in range(draws):
        gaps = spread * random.standard_normal(datasets)
        groups = []
        for number, gap in enumerate(gaps):
            sides = [
                0.7 + half + 0.05 * random.standard_normal(5 * (number + 1)) for half in (gap / 2, -gap / 2)
            ]
            estimate = estimate_difference(
                *(measure(_cells(random, side.clip(0, 1))) for side in sides), False
            )
            groups.append({f"{number}.{copy}": estimate for copy in range(copies if number == 0 else 1)})
        overall = overall_difference(("a", "b"), groups)
        on_these.append(np.subtract(overall.ci95, gaps.mean()))
        on_new.append(overall.new_dataset.ci95)
    return _holds(on_these, 0), _holds(on_new, 0)
