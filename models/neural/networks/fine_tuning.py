"""A trained network, trained a little further on a new person's calibration trials."""

import copy
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from torch import nn

from bench.models.base import Predictor, Rows, Training
from bench.models.neural.networks.foreign import ForeignPredictor
from bench.models.neural.networks.predictor import NetworkPredictor
from bench.models.neural.networks.training import (
    Adam,
    Batches,
    TrainingSettings,
    class_weights,
    repeatable,
    run_epoch,
)

# Of the rate that it was trained at. No trial can be spared to stop early on, so the steps must be small.
_RATE_SHARE = 0.3


class TuningSettings(TrainingSettings, Protocol):
    @property
    def tuning_epochs(self) -> int: ...


def fine_tuned(predictor: Predictor, trials: Rows, settings: TuningSettings, training: Training) -> Predictor:
    """A copy of one of our networks' predictors, or of that of a user's module."""
    if isinstance(predictor, ForeignPredictor):
        network = copy.deepcopy(predictor.network)
        return replace(predictor, network=_tuned(network, trials, settings, training))
    assert isinstance(predictor, NetworkPredictor)
    inputs = trials.with_features({"x": _network_inputs(predictor, trials)})
    network = _tuned(predictor.trainable_network(), inputs, settings, training)
    return replace(predictor, weights={name: tensor.numpy() for name, tensor in network.state_dict().items()})


def _network_inputs(predictor: NetworkPredictor, trials: Rows) -> np.ndarray:
    """As they would be live. The trials are in the order of their sessions."""
    live = replace(predictor)
    parts = []
    for session in trials.sessions():
        live.reset()
        parts.append(live.network_input(trials.take(session)))
    return np.concatenate(parts, dtype=np.float32)


def _tuned(network: nn.Module, trials: Rows, settings: TuningSettings, training: Training) -> nn.Module:
    device = torch.device(training.device)
    batches = Batches(trials, device)
    with repeatable(training.seed, device):
        network.to(device).train()
        # A few trials would give poor statistics, in place of those of the whole training set.
        for layer in network.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):
                layer.eval()
        optimiser = Adam(network, _RATE_SHARE * settings.learning_rate, settings.weight_decay)
        weight = class_weights(trials.label, training.classes, device)
        for _ in range(settings.tuning_epochs):
            run_epoch(network, batches, weight, settings.batch_size, optimiser)
    return network.cpu().eval()
