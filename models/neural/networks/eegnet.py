"""EEGNet with braindecode's weights and results, in a cheaper order of operations.

The temporal convolution, its batch norm and the spatial convolution are linear and commute. So channels
are mixed first and 16 signals are filtered, not 8 per channel; the batch norm's statistics come from
the batch's power spectrum.
"""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.utils.parametrize import register_parametrization

from bench.models.neural.networks.filtering import filter_each_map, filter_normalise_mix
from bench.models.neural.networks.layers import FastDropout, FastElu
from bench.models.neural.networks.predictor import NetworkPredictor
from bench.models.solvers.alignment import RunningAlignment, broadband_covariance

# The sizes of EEGNet-8,2 (Lawhern et al. 2018). Kernels and pools are in samples.
_TEMPORAL_FILTERS = 8
_MAPS = 16
_TEMPORAL_KERNEL = 64
_SEPARABLE_KERNEL = 16
_FIRST_POOL = 4
_SECOND_POOL = 8
_NORM_EPSILON = 1e-3


class UnitNormAtMost(nn.Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.renorm(p=2, dim=0, maxnorm=1)


class FastEEGNet(nn.Module):
    """Its layers hold the weights under braindecode's names, so state dicts load in both directions."""

    def __init__(self, channels: int, samples: int, classes: int, dropout: float, momentum: float) -> None:
        super().__init__()
        self.conv_temporal = nn.Conv2d(1, _TEMPORAL_FILTERS, (1, _TEMPORAL_KERNEL), bias=False)
        self.bnorm_temporal = nn.BatchNorm1d(_TEMPORAL_FILTERS, _NORM_EPSILON, momentum)
        self.conv_spatial = nn.Conv2d(
            _TEMPORAL_FILTERS, _MAPS, (channels, 1), groups=_TEMPORAL_FILTERS, bias=False
        )
        self.bnorm_1 = nn.BatchNorm1d(_MAPS, _NORM_EPSILON, momentum)
        self.conv_separable_depth = nn.Conv2d(_MAPS, _MAPS, (1, _SEPARABLE_KERNEL), groups=_MAPS, bias=False)
        self.conv_separable_point = nn.Conv2d(_MAPS, _MAPS, 1, bias=False)
        self.bnorm_2 = nn.BatchNorm1d(_MAPS, _NORM_EPSILON, momentum)
        # Each convolution, of even length and padded by half of it, adds one sample.
        pooled_samples = ((samples + 1) // _FIRST_POOL + 1) // _SECOND_POOL
        classifier = nn.Conv2d(_MAPS, classes, (1, pooled_samples))
        self.final_layer = nn.Sequential(OrderedDict(conv_classifier=classifier))
        self.drop = FastDropout(dropout)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(classifier.get_parameter("bias"))
        register_parametrization(self.conv_spatial, "weight", UnitNormAtMost())

    def represent(self, x: torch.Tensor) -> torch.Tensor:
        """(B, C, T) to the (B, features) that the classifier sees."""
        kernels = self.conv_temporal.weight.flatten(1)
        spatial = self.conv_spatial.weight.flatten(1)
        padding = (_TEMPORAL_KERNEL // 2, _TEMPORAL_KERNEL // 2)
        x = filter_normalise_mix(x, kernels, padding, self.bnorm_temporal, spatial)
        x = FastElu.apply(self.bnorm_1(x))
        x = self.drop(nn.functional.avg_pool1d(x, _FIRST_POOL))

        padding = (_SEPARABLE_KERNEL // 2, _SEPARABLE_KERNEL // 2)
        x = filter_each_map(x, self.conv_separable_depth.weight.flatten(1), padding)
        pointwise = self.conv_separable_point.weight.flatten(1)
        x = torch.bmm(pointwise.expand(len(x), -1, -1), x)
        x = FastElu.apply(self.bnorm_2(x))
        x = self.drop(nn.functional.avg_pool1d(x, _SECOND_POOL))
        return x.flatten(1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weight, bias = self.final_layer.parameters()
        return nn.functional.linear(self.represent(x), weight.flatten(1), bias)


@dataclass(eq=False)
class EEGNetPredictor(NetworkPredictor):
    network_type = FastEEGNet

    align: bool

    def reset(self) -> None:
        self.alignment = RunningAlignment()

    def network_input(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = features["signal"]
        return self.alignment.whiteners(broadband_covariance(x)) @ x if self.align else x
