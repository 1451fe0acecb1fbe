"""The stand-in for benchmark_utils behaves as the contract says."""

import threading
from importlib import import_module

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from bench.submission.kit.benchmark_utils import baselines, data, linear_probe, metrics, streaming


class Counter:
    def __init__(self):
        self.count = 100

    def reset_state(self):
        self.count = 0

    def predict(self, X):
        assert X.shape == (1, 2, 4) and X.dtype == torch.float32
        self.count += 1
        return torch.tensor([self.count])


def loader(**ids):
    return data.make_loader(np.zeros((5, 2, 4)), np.arange(5), batch_size=3, **ids)


def test_each_stream_gets_a_fresh_copy():
    model = Counter()
    truth, answers, info = streaming.predict_streams(
        model, loader(record_id=[0, 0, 1, 2, 2], stream_id=[7, 7, 7, 3, 3])
    )
    assert (truth.tolist(), answers.tolist(), model.count) == ([0, 1, 2, 3, 4], [1, 2, 3, 1, 2], 100)
    assert set(info) == set(streaming.STREAM_KEYS)


@pytest.mark.parametrize(
    "ids",
    [
        {"record_id": [0, 1, 0, 0, 0]},
        {"record_id": [0, 0, 0, 0, 0], "stream_id": [0, 0, 1, 1, 1]},
        {"onset": [0, 1, 2, 1, 3]},
    ],
)
def test_a_disordered_loader_is_refused(ids):
    with pytest.raises(ValueError, match=r"resumes|decrease"):
        streaming.predict_streams(Counter(), loader(**ids))


def test_a_model_that_cannot_be_copied_is_a_type_error():
    with pytest.raises(TypeError, match="deep-copied"):
        streaming.fresh_model(threading.Lock())


def test_a_label_that_is_only_predicted_counts_as_zero():
    assert metrics.balanced_accuracy([0, 0, 1, 1], [0, 2, 1, 1]) == 0.5
    assert np.isnan(metrics.balanced_accuracy([], []))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2))))
def test_with_every_class_present_the_metric_is_scikit_learns(pairs):
    truth, answers = np.array([(0, 1), (1, 2), (2, 2), *pairs]).T
    assert metrics.balanced_accuracy(truth, answers) == pytest.approx(balanced_accuracy_score(truth, answers))


def test_groups_are_scored_in_key_order():
    groups = [[1, 0], [0, 5], [1, 0], [0, 5]]
    assert metrics.group_scores(metrics.balanced_accuracy, [0, 0, 1, 1], [0, 1, 1, 0], groups).tolist() == [
        0,
        1,
    ]


def test_small_helpers():
    assert data.resample_labels([1, 2, 3], 5) == [1, 1, 2, 2, 3]
    assert data.resample_labels(torch.tensor([[1, 2, 3, 4]]), 2).tolist() == [[1, 3]]
    assert data.subject_ids({"record_id": torch.tensor([[4], [5]])}, 2).tolist() == [4, 5]
    assert (data.as_target(np.ones(1)).dtype, data.as_target([1]).dtype) == (torch.float32, torch.int64)
    assert len(set(data.STANDARD_EEG_CHANNELS)) == 63
    train, test = data.group_split(np.repeat(np.arange(4), 3), 0.25, seed=0)
    assert len(test) == 3 and not set(train // 3) & set(test // 3)


@pytest.mark.parametrize(
    "make", [baselines.MeanLogReg, lambda: linear_probe.LinearProbe(linear_probe.RandomProjectionEncoder(3))]
)
def test_baselines_learn_an_offset(make):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 3, 40)) + 2 * y[:, None, None]
    assert make().fit(data.make_loader(X, y)).predict(torch.tensor(X)).tolist() == y.tolist()


def test_every_documented_name_can_be_imported():
    names = {
        "data": "to_numpy get_device chs_info_from_names ArrayWindows SegmentWindows make_segment_loader",
        "metrics": "binned_mae topk_accuracy group_means SequenceRegressionScores",
        "baselines": "ConstantClassifier ConstantEmbedder ConstantPose MedianRegressor",
        "linear_probe": "Encoder",
    }
    for module, wanted in names.items():
        assert set(wanted.split()) <= set(
            vars(import_module(f"bench.submission.kit.benchmark_utils.{module}"))
        )
