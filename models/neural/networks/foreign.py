"""A user's own torch module, as the training loop and the engine need it."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from bench.models.base import Predictor


def copy_module(module: nn.Module, copies: dict[int, Any] | None = None) -> nn.Module:
    """A deep copy, even of a module that keeps a tensor computed from its weights, which torch refuses.

    `copies` is `deepcopy`'s record of what it has copied already.
    """
    copies = {} if copies is None else copies
    for layer in module.modules():
        for value in (*vars(layer).values(), *layer.buffers(recurse=False)):
            if isinstance(value, torch.Tensor) and not value.is_leaf:
                copies[id(value)] = value.detach().clone()
    return copy.deepcopy(module, copies)


class ForeignNetwork(nn.Module):
    def __init__(self, module: nn.Module, scale: float) -> None:
        super().__init__()
        self.module, self.scale = module, scale

    def __deepcopy__(self, copies: dict[int, Any]) -> "ForeignNetwork":
        twin = ForeignNetwork(copy_module(self.module, copies), self.scale)
        twin.training = self.training
        return twin

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        logits = self.module(x / self.scale)
        # Some architectures answer for each crop of the window.
        return logits.flatten(2).mean(dim=2) if logits.ndim > 2 else logits


@dataclass(eq=False)
class ForeignPredictor(Predictor):
    network: nn.Module
    device: str = field(metadata={"packaged_as": "cpu"})  # a ZIP must run where there is no GPU

    def reset(self) -> None:
        for module in self.network.to(self.device).modules():
            reset_state = getattr(module, "reset_state", None)
            if callable(reset_state):
                reset_state()

    def logits(self, windows: np.ndarray) -> torch.Tensor:
        with torch.no_grad():
            return self.network(torch.tensor(windows, device=self.device)).cpu()

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.logits(features["signal"]).double().softmax(dim=1).numpy()
