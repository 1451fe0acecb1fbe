"""Layers that several networks share."""

from typing import Any

import torch
from torch import nn

_LOWEST_EXPONENT = -80  # further down are subnormal numbers, which are slow


def fast_dropout(x: torch.Tensor, probability: float) -> torch.Tensor:
    """Dropout that cuts four 16-bit draws from each random number: on a CPU, drawing is its whole cost."""
    if probability == 0:
        return x
    words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
    words.random_(-(2**63), None)
    draws = words.view(torch.int16)[: x.numel()].view(x.shape)  # uniform from -2**15 to 2**15
    kept = draws >= min(round(probability * 2**16) - 2**15, 2**15 - 1)
    return x * kept.to(x.dtype).mul_(1 / (1 - probability))


class FastDropout(nn.Module):
    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return fast_dropout(x, self.probability) if self.training else x


class FastElu(torch.autograd.Function):
    """ELU through `exp`, which on a CPU is ten times as fast as torch's `expm1` and is also the slope."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor) -> torch.Tensor:
        slope = x.clamp(_LOWEST_EXPONENT, 0).exp_()
        context.save_for_backward(slope)
        return torch.maximum(x, slope - 1)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        [slope] = context.saved_tensors
        return gradients[0] * slope


class FrameConvolution(nn.Linear):
    """A same-padded convolution of kernel 3 along (B, T, D) frames, as one matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        padded = nn.functional.pad(input, (0, 0, 1, 1))
        return super().forward(torch.cat([padded[:, :-2], input, padded[:, 2:]], dim=-1))


def convolution_stack(inputs: int, width: int, dropout: float) -> nn.Sequential:
    """EPECT's front end (equation 1): three convolutions, each with ReLU and dropout."""
    layers: list[nn.Module] = []
    for size in (inputs, width, width):
        layers += [FrameConvolution(size, width), nn.ReLU(), FastDropout(dropout)]
    return nn.Sequential(*layers)
