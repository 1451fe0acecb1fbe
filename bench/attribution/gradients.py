"""Integrated Gradients (Sundararajan et al. 2017) of the true class's logit, less the mean logit."""

from collections.abc import Callable
from typing import Any

import numpy as np

STEPS = 50
_VALUES_AT_ONCE = 400_000  # of input, over all steps


def integrated_gradients(
    network: Callable[[Any], Any], x: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Attributions shaped as `x`, from a baseline of zeros, and the (N,) change that they should sum to."""
    import torch
    from captum.attr import IntegratedGradients

    def centred(inputs: torch.Tensor) -> torch.Tensor:
        logits = network(inputs)
        return logits - logits.mean(dim=1, keepdim=True)  # adding to every logit changes no probability

    size = int(np.clip(_VALUES_AT_ONCE // (STEPS * x[0].size), 1, 8))
    values, change = [], []
    for inputs, target in zip(torch.tensor(x).split(size), torch.tensor(label).split(size), strict=True):
        zeros = torch.zeros_like(inputs)
        values.append(IntegratedGradients(centred).attribute(inputs, zeros, target, n_steps=STEPS).detach())
        with torch.no_grad():
            change.append((centred(inputs) - centred(zeros[:1]))[torch.arange(len(target)), target])
    return torch.cat(values).float().numpy(), torch.cat(change).numpy()


def linear_gradients(x: np.ndarray, weights: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The exact (N, D) attributions of a linear model with (D, classes) weights, from a baseline of zeros."""
    return x * (weights - weights.mean(axis=1, keepdims=True)).T[label]
