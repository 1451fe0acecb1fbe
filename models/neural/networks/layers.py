"""Layers that several networks share."""

import torch
from torch import nn


class FastDropout(nn.Module):
    """Dropout that cuts four 16-bit draws from each random number: on a CPU, drawing is its whole cost."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or self.probability == 0:
            return x
        words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        draws = words.view(torch.int16)[: x.numel()].view(x.shape)
        kept = draws >= round(self.probability * 2**16) - 2**15
        return x * kept.to(x.dtype).mul_(1 / (1 - self.probability))


class FrameConvolution(nn.Linear):
    """A same-padded convolution of kernel 3 along (B, T, D) frames, as one matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(3 * inputs, outputs)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        padded = nn.functional.pad(input, (0, 0, 1, 1))
        return super().forward(torch.cat([padded[:, :-2], input, padded[:, 2:]], dim=-1))


def convolution_stack(inputs: int, width: int, dropout: float) -> nn.Sequential:
    """EPECT's front end (equation 1): three convolutions, each with ReLU and dropout."""
    layers = [
        (FrameConvolution(size, width), nn.ReLU(), FastDropout(dropout)) for size in (inputs, width, width)
    ]
    return nn.Sequential(*(layer for group in layers for layer in group))
