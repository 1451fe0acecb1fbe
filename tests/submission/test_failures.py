"""What the worker makes of real exceptions. A library that rewords one of them shows here."""

import pickle

import numpy as np
import pytest
import torch

from bench.submission.worker.failures import describe


def failure_of(call):
    with pytest.raises(Exception) as raised:
        call()
    return describe(raised.value)


@pytest.mark.parametrize(
    ("call", "package"),
    [
        (lambda: np.of_a_later_version, "numpy"),
        (lambda: np.float, "numpy"),  # NumPy raises these two itself, in different words
        (lambda: np.float_, "numpy"),
        (lambda: pickle.loads(b"cnumpy\nOfALaterVersion\n."), "numpy"),
        (lambda: torch.nn.Linear(1, 1, of_a_later_version=True), "torch"),
        (lambda: torch.zeros(1).astype, ""),
        (lambda: torch.nn.Linear(1, 1).misspelt, ""),
    ],
)
def test_a_name_that_this_version_lacks_is_told_from_a_mistake(call, package):
    assert failure_of(call)["package"] == package


def test_torch_running_out_of_memory_is_recognised():
    assert failure_of(lambda: torch.empty(2**60, dtype=torch.uint8))["out_of_memory"]
    assert not failure_of(lambda: torch.empty(-1))["out_of_memory"]
