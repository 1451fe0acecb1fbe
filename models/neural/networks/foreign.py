"""A user's own torch module, as the training loop and the engine need it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from bench.models.base import Predictor


class ForeignNetwork(nn.Module):
    def __init__(self, module: nn.Module, scale: float) -> None:
        super().__init__()
        self.module, self.scale = module, scale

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
            if callable(reset_state := getattr(module, "reset_state", None)):
                reset_state()

    def logits(self, windows: np.ndarray) -> torch.Tensor:
        with torch.no_grad():
            return self.network(torch.tensor(windows, device=self.device)).cpu()

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        # In float64 only now, since Apple's GPUs lack it.
        return self.logits(features["signal"]).double().softmax(dim=1).numpy()
