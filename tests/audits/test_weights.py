import json
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import arrays, floating_dtypes

from bench.audits.weights import non_finite, value_counts


@given(array=arrays(floating_dtypes(), (3, 4)))
def test_counts_equal_numpys(array, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "weights.npz"
    np.savez_compressed(path, steps=np.full(3, -1), w=array)
    expected = [("w", np.isnan(array).sum(), np.isinf(array).sum())]
    assert non_finite(path) == ([] if np.isfinite(array).all() else expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_torch_files_are_read_without_unpickling(dtype, tmp_path):
    state = {f"layer{n}": torch.ones(2, 2, dtype=dtype) for n in range(200)} | {"steps": torch.tensor([-1])}
    torch.save(state, tmp_path / "clean.pt")
    state["layer150"][0] = torch.tensor([torch.nan, -torch.inf])
    torch.save({"model": state}, tmp_path / "broken.pt")
    assert non_finite(tmp_path / "clean.pt") == []
    assert [count[1:] for count in non_finite(tmp_path / "broken.pt")] == [(1, 1)]


def test_safetensors(tmp_path):
    entries = {
        name: {"dtype": "F32", "shape": [2], "data_offsets": [at, at + 8]}
        for name, at in [("b", 8), ("a", 0)]
    }
    header = json.dumps({"__metadata__": {}} | entries).encode()
    values = np.array([1, 2, np.nan, 3], "<f4").tobytes()
    (tmp_path / "w.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + values)
    assert non_finite(tmp_path / "w.safetensors") == [("b", 1, 0)]


def test_a_pickle_is_left_unread(tmp_path):
    (tmp_path / "w.pkl").write_bytes(pickle.dumps(np.array([np.nan])))
    assert non_finite(tmp_path / "w.pkl") is None


@pytest.mark.parametrize(
    ("values", "diverged"),
    [
        (np.triu(np.full((8, 8), -np.inf), 1), False),
        ([0.0] * 99 + [-np.inf], False),
        ([1.0] * 99 + [np.inf], False),
        ([-np.inf, np.inf], False),
        ([*range(99), -np.inf], True),
        ([*range(50), *[np.inf] * 50], True),
        ([0, 0, np.inf, -np.inf], True),
        ([0, 0, 0, np.nan], True),
    ],
)
def test_masks_and_bounds_are_not_divergence(values, diverged, tmp_path):
    torch.save({"w": torch.tensor(values, dtype=torch.bfloat16)}, tmp_path / "w.pt")
    assert [array.diverged for array in value_counts(tmp_path / "w.pt")] == [diverged]
