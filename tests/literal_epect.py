"""EPECT's equations 3 to 7 typed in plainly, a head at a time: the reference for tests and benchmarks."""

import torch
from torch import nn

EPSILON = 1e-6


def as_printed(x, power, shift):
    """X E (Λ + shift)^power for (B, T, d), with whatever basis `eigh` returns."""
    values, vectors = torch.linalg.eigh(x.mT @ x)
    return x @ vectors @ torch.diag_embed((values.clamp(min=1e-12) + shift) ** power)


def well_defined(x, power, shift, rotate_back=False):
    """The same with the spectrum descending, the null space dropped and the first frame not negative."""
    values, vectors = torch.linalg.eigh(x.mT @ x)
    values, vectors = values.flip(-1), vectors.flip(-1)
    vectors = vectors * torch.where((x @ vectors)[:, :1] < 0, -1, 1)
    gains = (values.clamp(min=1e-12) + shift) ** power * (torch.arange(x.shape[2]) < x.shape[1])
    turned = x @ vectors @ torch.diag_embed(gains)
    return turned @ vectors.mT if rotate_back else turned


class LiteralAttention(nn.Module):
    """Shares the weights of a `FrameAttention`."""

    def __init__(self, fast, reweight):
        super().__init__()
        self.fast, self.reweight = fast, reweight

    def forward(self, h):
        alpha, beta = self.fast.exponents
        outputs = []
        matrices = (weight.chunk(self.fast.heads) for weight in self.fast.project.weight.chunk(3))
        for w_q, w_k, w_v in zip(*matrices, strict=True):
            q, k, v = h @ w_q.T, h @ w_k.T, h @ w_v.T
            scores = self.reweight(q, alpha, 0) @ self.reweight(k, alpha, 0).mT
            trace = (k.mT @ k).diagonal(dim1=1, dim2=2).sum(dim=1)[:, None, None]
            outputs.append(
                (scores / (trace + EPSILON).sqrt()).softmax(dim=-1) @ self.reweight(v, -beta, EPSILON)
            )
        return torch.cat(outputs, dim=-1) @ self.fast.combine.weight.T
