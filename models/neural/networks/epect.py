"""The EPECT network (equations 1 to 11), with the switches that its ablations need."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from bench.models.neural.networks.attention import FrameAttention
from bench.models.neural.networks.layers import FastDropout, convolution_stack
from bench.models.neural.networks.predictor import FramePredictor

_LONGEST_WAVELENGTH = 10000  # in frames per radian, as in the original transformer


def sinusoidal_positions(frames: int, width: int) -> torch.Tensor:
    """(frames, width) in float64, for t = 1 to `frames` (equation 2)."""
    column = torch.arange(width, dtype=torch.float64)
    pair = column - column % 2  # a sine and the cosine beside it share a wavelength
    angle = torch.arange(1, frames + 1)[:, None] / _LONGEST_WAVELENGTH ** (pair / width)
    return torch.where(column % 2 == 0, angle.sin(), angle.cos())


class EncoderBlock(nn.Module):
    """Pre-norm attention and feed-forward layers (equations 8 and 9)."""

    def __init__(self, width: int, feed_forward: int, dropout: float, attention: nn.Module) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), attention, FastDropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, feed_forward),
            nn.ReLU(),
            nn.Linear(feed_forward, width),
            FastDropout(dropout),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attend(x)
        return x + self.feed(x)


class EpectNetwork(nn.Module):
    def __init__(
        self,
        inputs: int,
        classes: int,
        width: int,
        dropout: float,
        blocks: int,
        feed_forward: int,
        position: bool = True,
        convolution: bool = True,
        **attention: Any,
    ) -> None:
        super().__init__()
        self.position = position
        self.embed = convolution_stack(inputs, width, dropout) if convolution else nn.Linear(inputs, width)
        self.blocks = nn.Sequential()
        for _ in range(blocks):
            self.blocks.append(EncoderBlock(width, feed_forward, dropout, FrameAttention(width, **attention)))
        self.head = nn.Sequential(FastDropout(dropout), nn.Linear(width, classes))

    def represent(self, x: torch.Tensor) -> torch.Tensor:
        """(B, frames, inputs) to the pooled (B, width) of equation 10."""
        x = self.embed(x)
        if self.position:
            x = x + sinusoidal_positions(x.shape[1], x.shape[2]).to(x)
        return self.blocks(x).mean(dim=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.represent(x))


@dataclass(eq=False)
class EpectPredictor(FramePredictor):
    network_type = EpectNetwork
