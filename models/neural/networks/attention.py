"""EPECT's eigenvalue-guided attention (equations 3 to 7), made into a well-defined function.

With X = U Σ Eᵀ, the paper's X E f(Λ) is U Σ f(Σ²), so whichever of XᵀX and XXᵀ is smaller is decomposed.
"""

from typing import Any

import torch
from torch import nn

ATTENTION_EPSILON = 1e-6
_NULL_SHARE = 1e-10  # of the largest eigenvalue; rounding X to float32 puts the null space near 1e-14
_TIED_SHARE = 1e-9  # eigenvalues nearer than this share of the largest count as repeated
# For an X of all zeros, where both shares are 0.
_NULL_FLOOR = 1e-20
_TIE_FLOOR = 1e-60


class GramEigen(torch.autograd.Function):
    """Descending eigenvalues and the eigenvectors of XXᵀ, with a gradient that is finite where they repeat.

    The decomposition is always in float64: in float32, rounding would pass for a small eigenvalue.
    """

    @staticmethod
    def forward(context: Any, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        precise = x.double()
        gram = precise @ precise.mT
        negated, vectors = torch.linalg.eigh(gram.neg_())  # `eigh` sorts upwards
        values = -negated
        vectors = vectors.to(x.dtype, memory_format=torch.contiguous_format)
        context.save_for_backward(x, values, vectors)
        return values.to(x.dtype), vectors

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        x, values, vectors = context.saved_tensors
        of_values, of_vectors = gradients
        gap = values[..., None, :] - values[..., :, None]
        tie = (_TIED_SHARE * values[..., :1, None]) ** 2 + _TIE_FLOOR
        inverse_gap = gap / (gap * gap + tie)  # 1 / gap, but 0 where eigenvalues repeat
        inner = (vectors.mT @ of_vectors) * inverse_gap.to(x.dtype)
        inner.diagonal(dim1=-2, dim2=-1).copy_(of_values)
        # The transposes are of symmetric matrices, and choose torch's faster kernel for small products.
        return vectors @ (inner + inner.mT).mT @ vectors.mT @ x


def reweighted(
    x: torch.Tensor, exponent: torch.Tensor, shift: torch.Tensor, rotate_back: bool
) -> torch.Tensor:
    """X E (Λ + shift)^exponent for (..., T, d); the result has min(T, d) columns.

    The spectrum is sorted, the null space dropped, and each axis points so that the first frame's
    coordinate is not negative. `rotate_back` multiplies by Eᵀ, which leaves no basis to choose.
    """
    few_frames = x.shape[-2] < x.shape[-1]  # then XXᵀ is the smaller Gram matrix, and its vectors are U
    values, vectors = GramEigen.apply(x if few_frames else x.mT)
    not_null = values > _NULL_SHARE * values[..., :1] + _NULL_FLOOR
    values = torch.where(not_null, values, 1)  # so that the logarithm and its gradient are finite
    powers = ((values + shift).log() * exponent).exp()
    gain = torch.where(not_null, powers, 0)[..., None, :]
    if rotate_back:
        matrix_power = (vectors * gain) @ vectors.mT
        return matrix_power @ x if few_frames else x @ matrix_power
    if few_frames:
        coordinates = vectors
        gain = gain * values.sqrt()[..., None, :]  # X E is U Σ
    else:
        coordinates = x @ vectors
    points_down = coordinates[..., :1, :] < 0
    return coordinates * torch.where(points_down, -gain, gain)


class FrameAttention(nn.Module):
    """Multi-head self-attention of `kind` "eigen", "symmetric" (rotated back) or "standard"."""

    def __init__(
        self, width: int, heads: int, kind: str, alpha: float, beta: float, learn_exponents: bool
    ) -> None:
        super().__init__()
        self.heads = heads
        self.kind = kind
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.combine = nn.Linear(width, width, bias=False)
        self.exponents = nn.Parameter(torch.tensor([alpha, beta]), requires_grad=learn_exponents)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(B, T, width) to the same."""
        # Queries, keys and values of every head at once: (3, B, heads, T, d).
        projected = self.project(x).unflatten(-1, (3, self.heads, -1))
        heads = projected.permute(2, 0, 3, 1, 4).contiguous()
        if self.kind == "standard":
            query, key, value = heads
            scale = heads.shape[-1] ** -0.5
        else:
            alpha, beta = self.exponents.abs()  # both stay positive when learned
            exponent = torch.stack([alpha, alpha, -beta]).view(3, 1, 1, 1)
            shift = heads.new_tensor([0, 0, ATTENTION_EPSILON]).view(3, 1, 1, 1)
            query, key, value = reweighted(heads, exponent, shift, self.kind == "symmetric")
            key_energy = heads[1].square().sum(dim=(-2, -1), keepdim=True)  # the sum of the keys' eigenvalues
            scale = (key_energy + ATTENTION_EPSILON).rsqrt()
        # Scores are held as (keys, queries): torch's softmax is slow along a short last axis.
        scores = key @ query.mT * scale
        mixed = scores.softmax(dim=-2).mT @ value
        # The dropped null space contributes zeros, so its columns of the output matrix are left out.
        by_head = self.combine.weight.unflatten(1, (self.heads, -1))
        weight = by_head[..., : mixed.shape[-1]].flatten(1)
        return nn.functional.linear(mixed.transpose(1, 2).flatten(2), weight)
