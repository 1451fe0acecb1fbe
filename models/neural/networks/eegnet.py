"""EEGNet with braindecode's weights and results, in a cheaper order of operations.

The temporal convolution, its batch norm and the spatial convolution are linear and commute. So channels
are mixed first and 16 signals are filtered, not 8 per channel; the batch norm's statistics come from
each window's lag moments.
"""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.parametrize import register_parametrization

from bench.models.features.lags import EEGNET_KERNEL, broadband_covariance
from bench.models.neural.networks.layers import FastDropout
from bench.models.neural.networks.predictor import NetworkPredictor
from bench.models.solvers.alignment import RunningAlignment

_TEMPORAL_FILTERS, _MAPS = 8, 16


class UnitNormAtMost(nn.Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.renorm(p=2, dim=0, maxnorm=1)


def filter_each_map(x: torch.Tensor, kernels: torch.Tensor) -> torch.Tensor:
    """Correlate (B, maps, T) with (maps, K) kernels, padded by K/2 zeros each side: (B, maps, T + 1)."""
    samples, length = x.shape[-1], kernels.shape[-1]
    size = -(-(samples + length // 2) // 64) * 64
    size = max(size, length + length // 2)
    # The wrap-around falls in the padding. Rolling the kernel puts the wanted outputs first.
    response = torch.fft.rfft(nn.functional.pad(kernels, (0, size - length)).roll(-(length // 2), -1)).conj()
    return torch.fft.irfft(torch.fft.rfft(x, size) * response, size)[..., : samples + 1]


class FastElu(torch.autograd.Function):
    """ELU through `exp`, which on a CPU is ten times as fast as torch's `expm1` and is also the slope."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor) -> torch.Tensor:
        slope = x.clamp(-80, 0).exp_()  # further down are subnormal numbers, which are slow
        context.save_for_backward(slope)
        return torch.maximum(x, slope - 1)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return gradients[0] * context.saved_tensors[0]


class FastEEGNet(nn.Module):
    """Its layers hold the weights under braindecode's names, so state dicts load in both directions."""

    def __init__(self, channels: int, samples: int, classes: int, dropout: float, momentum: float) -> None:
        super().__init__()
        self.conv_temporal = nn.Conv2d(1, _TEMPORAL_FILTERS, (1, EEGNET_KERNEL), bias=False)
        self.bnorm_temporal = nn.BatchNorm1d(_TEMPORAL_FILTERS, 1e-3, momentum)
        self.conv_spatial = nn.Conv2d(
            _TEMPORAL_FILTERS, _MAPS, (channels, 1), groups=_TEMPORAL_FILTERS, bias=False
        )
        self.bnorm_1 = nn.BatchNorm1d(_MAPS, 1e-3, momentum)
        self.conv_separable_depth = nn.Conv2d(_MAPS, _MAPS, (1, 16), groups=_MAPS, bias=False)
        self.conv_separable_point = nn.Conv2d(_MAPS, _MAPS, 1, bias=False)
        self.bnorm_2 = nn.BatchNorm1d(_MAPS, 1e-3, momentum)
        classifier = nn.Conv2d(_MAPS, classes, (1, ((samples + 1) // 4 + 1) // 8))
        self.final_layer = nn.Sequential(OrderedDict(conv_classifier=classifier))
        self.drop = FastDropout(dropout)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(classifier.get_parameter("bias"))
        register_parametrization(self.conv_spatial, "weight", UnitNormAtMost())

    def _temporal_statistics(
        self, kernels: torch.Tensor, lags: torch.Tensor | None
    ) -> tuple[torch.Tensor, ...]:
        """Each temporal filter's output mean and variance: the batch's in training, else running ones."""
        norm = dict(self.bnorm_temporal.named_buffers())
        if not self.training:
            return norm["running_mean"], norm["running_var"]
        assert lags is not None
        moments, weights = lags.mean(dim=0).double(), kernels.double()
        count = len(lags) * moments[0]
        row, column = torch.triu_indices(EEGNET_KERNEL, EEGNET_KERNEL, device=lags.device)
        upper = moments.new_zeros(EEGNET_KERNEL, EEGNET_KERNEL).index_put(
            (row, column), moments[1 + EEGNET_KERNEL :]
        )
        mean = weights @ moments[1 : 1 + EEGNET_KERNEL]
        variance = (((weights @ (upper + upper.triu(1).T)) * weights).sum(dim=1) - mean**2).clamp(min=0)
        with torch.no_grad():
            momentum = self.bnorm_temporal.momentum or 0.0
            norm["running_mean"].lerp_(mean.to(kernels), momentum)
            norm["running_var"].lerp_((variance * count / (count - 1)).to(kernels), momentum)
            norm["num_batches_tracked"].add_(1)
        return mean.to(kernels), variance.to(kernels)

    def represent(self, x: torch.Tensor, lags: torch.Tensor | None = None) -> torch.Tensor:
        """(B, C, T) to the (B, features) that the classifier sees. Training needs `lag_moments`."""
        kernels, spatial = self.conv_temporal.weight.flatten(1), self.conv_spatial.weight.flatten(1)
        mean, variance = self._temporal_statistics(kernels, lags)
        gain = self.bnorm_temporal.weight * (variance + self.bnorm_temporal.eps).rsqrt()
        offset = (self.bnorm_temporal.bias - gain * mean).repeat_interleave(2) * spatial.sum(dim=1)
        x = torch.bmm(spatial.expand(len(x), -1, -1), x)
        x = filter_each_map(x, (gain[:, None] * kernels).repeat_interleave(2, dim=0)) + offset[:, None]
        x = self.drop(nn.functional.avg_pool1d(FastElu.apply(self.bnorm_1(x)), 4))
        x = filter_each_map(x, self.conv_separable_depth.weight.flatten(1))
        x = torch.bmm(self.conv_separable_point.weight.flatten(1).expand(len(x), -1, -1), x)
        return self.drop(nn.functional.avg_pool1d(FastElu.apply(self.bnorm_2(x)), 8)).flatten(1)

    def forward(self, x: torch.Tensor, lags: torch.Tensor | None = None) -> torch.Tensor:
        weight, bias = self.final_layer.parameters()
        return nn.functional.linear(self.represent(x, lags), weight.flatten(1), bias)


@dataclass(eq=False)
class EEGNetPredictor(NetworkPredictor):
    network_type = FastEEGNet

    align: bool

    def reset(self) -> None:
        self.alignment = RunningAlignment()

    def network_input(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = features["signal"]
        return self.alignment.whiteners(broadband_covariance(x)) @ x if self.align else x
