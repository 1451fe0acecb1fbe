"""The convolutional and recurrent networks that the EPECT paper compares with (its Tables 7 and 8)."""

from dataclasses import dataclass

import torch
from torch import nn

from bench.models.neural.networks.layers import FastDropout, convolution_stack
from bench.models.neural.networks.predictor import FramePredictor


class BaselineNetwork(nn.Module):
    """EPECT's convolutions, an LSTM, or one after the other, under EPECT's head."""

    def __init__(
        self, inputs: int, classes: int, width: int, dropout: float, convolution: bool, recurrent: bool
    ) -> None:
        super().__init__()
        self.embed = convolution_stack(inputs, width, dropout) if convolution else nn.Identity()
        self.recur = nn.LSTM(width if convolution else inputs, width, batch_first=True) if recurrent else None
        self.head = nn.Sequential(FastDropout(dropout), nn.Linear(width, classes))

    def represent(self, x: torch.Tensor) -> torch.Tensor:
        """(B, frames, inputs) to (B, width): the LSTM's last state, or else the mean over frames."""
        x = self.embed(x)
        if self.recur is None:
            return x.mean(dim=1)
        states, _ = self.recur(x)
        return states[:, -1]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.represent(x))


@dataclass(eq=False)
class BaselinePredictor(FramePredictor):
    network_type = BaselineNetwork
