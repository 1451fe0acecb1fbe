"""Integrated Gradients (Sundararajan et al. 2017) of the true class's logit, less the mean logit."""

from collections.abc import Callable
from typing import Any

import numpy as np

STEPS = 50
_VALUES_AT_ONCE = 400_000  # of input, over all steps
_MOST_WINDOWS_AT_ONCE = 8


def integrated_gradients(
    network: Callable[[Any], Any], x: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Attributions shaped as `x`, from a baseline of zeros, and the (N,) change that they should sum to."""
    import torch
    from captum.attr import IntegratedGradients

    def centred(inputs: torch.Tensor) -> torch.Tensor:
        logits = network(inputs)
        return logits - logits.mean(dim=1, keepdim=True)  # adding to every logit changes no probability

    batch = int(np.clip(_VALUES_AT_ONCE // (STEPS * x[0].size), 1, _MOST_WINDOWS_AT_ONCE))
    attributions = []
    changes = []
    for start in range(0, len(x), batch):
        inputs = torch.tensor(x[start : start + batch])
        target = torch.tensor(label[start : start + batch])
        baseline = torch.zeros_like(inputs)
        values = IntegratedGradients(centred).attribute(inputs, baseline, target, n_steps=STEPS)
        attributions.append(values.detach())
        with torch.no_grad():
            change = centred(inputs) - centred(baseline[:1])  # (B, classes)
        changes.append(change[torch.arange(len(target)), target])
    return torch.cat(attributions).float().numpy(), torch.cat(changes).numpy()


def linear_gradients(x: np.ndarray, weights: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The exact (N, D) attributions of a linear model with (D, classes) weights, from a baseline of zeros."""
    centred_weights = weights - weights.mean(axis=1, keepdims=True)
    return x * centred_weights.T[label]
