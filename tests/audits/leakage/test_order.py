import numpy as np
import pytest

from bench.data.metadata import Metadata
from bench.engine.screen.order import order_guesses

PREVIOUS = "the previous label"
POSITION = "position in the session"


def confounds(labels, onsets=None, seconds=1.0):
    """The predictors that give the label away, from each subject's labels and onsets in time order."""
    if onsets is None:
        onsets = [2.0 * np.arange(len(each)) for each in labels]
    label = np.concatenate(labels).astype(np.int64)
    subject = np.repeat(np.arange(len(labels)), [len(each) for each in labels]).astype(str)
    blank = np.full(len(label), "")
    metadata = Metadata(
        classes=tuple("abcdef"[: label.max() + 1]),
        label=label,
        subject=subject,
        session=blank,
        run=blank,
        context=blank,
        split=blank,
        onset=np.concatenate(onsets),
        duration=seconds,
    )
    return {guess.predictor for guess in order_guesses(metadata).all if guess.confounded}


def test_each_kind_of_order_confound_is_told_from_random_order():
    random = np.random.default_rng(0)
    assert confounds([random.permutation(np.arange(60) % 3) for _ in range(10)]) == set()
    assert POSITION in confounds([random.permutation(np.arange(27) % 3)] * 8)
    pairs = [np.concatenate([random.permutation(2) for _ in range(30)]) for _ in range(10)]
    assert confounds(pairs) == {PREVIOUS}
    cycle = np.arange(96) % 3
    partly_cyclic = [np.where(random.random(96) < 0.35, cycle, random.permutation(cycle)) for _ in range(14)]
    assert "position in the run" in confounds(partly_cyclic)
    assert confounds([np.repeat([0, 1], 30)]) == {"stage of the session", PREVIOUS}


@pytest.mark.parametrize("subjects", [1, 4])
@pytest.mark.parametrize("shares", [(5, 1), (20, 1), (1, 1), (7, 1, 1)], ids=str)
@pytest.mark.parametrize(
    ("interval", "rejected"), [((0.25, 0.25), 0), ((0.25, 0.25), 0.4), ((0.6, 0.95), 0)], ids=str
)
def test_a_rapid_series_in_random_order_is_no_confound(subjects, shares, interval, rejected):
    random = np.random.default_rng(0)
    labels, onsets = [], []
    for _ in range(subjects):
        kept = random.random(400) >= rejected
        labels.append(random.choice(len(shares), 400, p=np.divide(shares, sum(shares)))[kept])
        onsets.append(np.cumsum(random.uniform(*interval, 400))[kept])
    assert confounds(labels, onsets, seconds=0.8) == set()


def test_a_rapid_series_in_a_fixed_order_is_a_confound():
    same_for_all = np.random.default_rng(0).random(300) < 1 / 6
    onsets = [np.arange(300) / 4] * 4
    found = confounds([same_for_all] * 4, onsets, seconds=0.8)
    assert POSITION in found
    assert PREVIOUS not in found
    assert PREVIOUS in confounds([np.arange(300) % 2] * 4, onsets, seconds=0.8)


@pytest.mark.parametrize("pause", [0, 3], ids=["across trials", "within trials"])
def test_sliding_windows_show_the_order_of_their_trials(pause):
    def slid(trials):
        onset = (np.arange(30)[:, None] * (2 + pause) + np.arange(8) / 4).ravel()
        return confounds([np.repeat(each, 8) for each in trials], [onset] * len(trials))

    random = np.random.default_rng(0)
    assert slid([random.permutation(np.arange(30) % 2) for _ in range(8)]) == set()
    assert PREVIOUS in slid([(np.arange(30) + subject) % 2 for subject in range(8)])
    assert POSITION in slid([random.permutation(np.arange(30) % 2)] * 8)
