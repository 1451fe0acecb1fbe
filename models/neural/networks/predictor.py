"""Fitted networks as arrays and JSON."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from bench.models.base import Predictor
from bench.models.features.frame_inputs import standardised_frames


@dataclass(eq=False)
class NetworkPredictor(Predictor):
    """Predicts on the CPU in float64, so that a batch and a stream agree to rounding far below any margin."""

    network_type: ClassVar[Callable[..., nn.Module]]

    arguments: dict[str, Any]
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, network: nn.Module, arguments: dict[str, Any], *fields: Any) -> Self:
        weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return cls(arguments, weights, *fields)

    def trainable_network(self) -> nn.Module:
        """A new network with these weights."""
        with torch.random.fork_rng(devices=[]):
            network = type(self).network_type(**self.arguments)
        network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return network

    @cached_property
    def network(self) -> nn.Module:
        return self.trainable_network().double().eval().requires_grad_(False)

    def network_input(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = torch.tensor(self.network_input(features), dtype=torch.float64)
        with torch.no_grad():
            return self.network(x).softmax(dim=1).numpy()


@dataclass(eq=False)
class FramePredictor(NetworkPredictor):
    """For networks of (B, frames, D) z-scores. Each has `represent`, its pooled (B, width) representation."""

    mean: np.ndarray  # (D,)
    scale: np.ndarray

    def network_input(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return standardised_frames(features, self.mean, self.scale)
