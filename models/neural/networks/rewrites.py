"""Quicker `forward` functions for layers, and runs of layers, that many EEG networks share.

Each reads the layers' own parameters, and gives their outputs and gradients up to rounding. Dropout keeps
its distribution, but draws other numbers. A matcher returns None for layers that are not its pattern.
"""

import math
from collections.abc import Callable
from typing import Any, TypeGuard

import torch
from torch import nn
from torch.nn.utils.parametrize import type_before_parametrizations

from bench.models.neural.networks.filtering import Padding, filter_each_map, filter_normalise_mix
from bench.models.neural.networks.layers import FastElu, fast_dropout

Forward = Callable[..., torch.Tensor]

_SHORTEST_KERNEL = 8  # below this, sliding a kernel is quicker than multiplying spectra


def _is_from_braindecode(layer: nn.Module, name: str) -> bool:
    kind = type_before_parametrizations(layer)
    return kind.__name__ == name and kind.__module__.startswith("braindecode.")


def _is_plain_convolution(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    """A Conv2d of stride 1 that pads with zeros. Its class may constrain its weights, and no more."""
    if not isinstance(layer, nn.Conv2d) or type(layer).forward is not nn.Conv2d.forward:
        return False
    return layer.stride == (1, 1) and layer.dilation == (1, 1) and layer.padding_mode == "zeros"


def _padding(convolution: nn.Conv2d, axis: int) -> Padding:
    """Along axis 2 or 3 of its input."""
    overhang = convolution.kernel_size[axis - 2] - 1
    if convolution.padding == "same":
        return overhang // 2, overhang - overhang // 2
    if convolution.padding == "valid":
        return 0, 0
    zeros = int(convolution.padding[axis - 2])
    return zeros, zeros


def _other(axis: int) -> int:
    """Of axes 2 and 3, which hold time and channels in an order that differs between networks."""
    return 5 - axis


def _time_axis(convolution: nn.Module) -> int | None:
    """The one axis along which this convolution slides, or None if it is no such filter."""
    if not _is_plain_convolution(convolution):
        return None
    for axis in (2, 3):
        across = _other(axis)
        is_flat = convolution.kernel_size[across - 2] == 1 and _padding(convolution, across) == (0, 0)
        kernel_size = convolution.kernel_size[axis - 2]
        if is_flat and kernel_size > max(1, *_padding(convolution, axis)):
            return axis
    return None


def _mixes_all_channels(convolution: nn.Module, time_axis: int, shape: torch.Size) -> TypeGuard[nn.Conv2d]:
    """Whether its kernel spans every channel of an input of this shape, at a single moment."""
    if not _is_plain_convolution(convolution):
        return False
    channel_axis = _other(time_axis)
    spans = convolution.kernel_size[channel_axis - 2] == shape[channel_axis]
    is_instant = convolution.kernel_size[time_axis - 2] == 1
    return spans and is_instant and _padding(convolution, 2) == _padding(convolution, 3) == (0, 0)


def _as_signals(x: torch.Tensor, time_axis: int) -> torch.Tensor:
    """(B, 1, C, T) or (B, 1, T, C) as (B, C, T)."""
    return x.movedim(time_axis, -1).squeeze(1)


def _with_bias(maps: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return maps if bias is None else maps + bias[:, None]


def eegnet_stem(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    """Temporal filters, a batch norm, and spatial filters for each: EEGNet, ATCNet, CTNet and others."""
    temporal, norm, spatial = layers
    axis = _time_axis(temporal)
    if axis is None or not _mixes_all_channels(spatial, axis, shape):
        return None
    assert isinstance(temporal, nn.Conv2d)
    if temporal.in_channels != 1 or temporal.bias is not None or spatial.groups != temporal.out_channels:
        return None
    if type(norm) is not nn.BatchNorm2d or norm.bias is None or not norm.track_running_stats:
        return None

    def forward(x: torch.Tensor) -> torch.Tensor:
        kernels = temporal.weight.flatten(1)
        padding = _padding(temporal, axis)
        maps = filter_normalise_mix(_as_signals(x, axis), kernels, padding, norm, spatial.weight.flatten(1))
        return _with_bias(maps, spatial.bias).unsqueeze(_other(axis))

    return forward


def shallow_stem(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    """Temporal filters, then spatial filters over them all, as one convolution: EEGConformer and others."""
    temporal, spatial = layers
    axis = _time_axis(temporal)
    if axis is None or not _mixes_all_channels(spatial, axis, shape):
        return None
    assert isinstance(temporal, nn.Conv2d)
    if temporal.in_channels != 1 or spatial.groups != 1:
        return None

    def forward(x: torch.Tensor) -> torch.Tensor:
        mixing = spatial.weight.flatten(2)  # (maps, filters, C)
        kernels = torch.einsum("mfc,fk->mck", mixing, temporal.weight.flatten(1))
        bias = spatial.bias
        if temporal.bias is not None:
            mixed_bias = mixing.sum(dim=2) @ temporal.bias
            bias = mixed_bias if bias is None else bias + mixed_bias
        signals = nn.functional.pad(_as_signals(x, axis), _padding(temporal, axis))
        return nn.functional.conv1d(signals, kernels, bias).unsqueeze(_other(axis))

    return forward


def combined_convolution(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    """The same pair inside one of braindecode's layers: ShallowFBCSPNet and Deep4Net."""
    [layer] = layers
    if not _is_from_braindecode(layer, "CombinedConv"):
        return None
    return shallow_stem([layer.get_submodule("conv_time"), layer.get_submodule("conv_spat")], shape)


def depthwise_filter(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    """A long temporal filter for each map."""
    [layer] = layers
    axis = _time_axis(layer)
    if axis is None or shape[_other(axis)] != 1:
        return None
    assert isinstance(layer, nn.Conv2d)
    is_depthwise = layer.groups == layer.in_channels == layer.out_channels
    if not is_depthwise or max(layer.kernel_size) < _SHORTEST_KERNEL:
        return None

    def forward(x: torch.Tensor) -> torch.Tensor:
        maps = filter_each_map(x.flatten(2), layer.weight.flatten(1), _padding(layer, axis))
        return _with_bias(maps, layer.bias).unsqueeze(_other(axis))

    return forward


def average_over_time(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    """Average pooling of maps that have no channels left."""
    [layer] = layers
    if type(layer) is not nn.AvgPool2d or layer.ceil_mode or layer.divisor_override:
        return None
    if layer.padding not in (0, (0, 0)) or 1 not in shape[2:] or len(shape) != 4:
        return None
    if not (isinstance(layer.kernel_size, tuple) and isinstance(layer.stride, tuple)):
        return None
    axis = 3 if shape[2] == 1 else 2
    length, stride = layer.kernel_size[axis - 2], layer.stride[axis - 2]
    block = math.gcd(length, stride)  # overlapping pools share the means of blocks of this length

    def forward(x: torch.Tensor) -> torch.Tensor:
        means = nn.functional.avg_pool1d(x.flatten(2), block)
        if length != block or stride != block:
            means = nn.functional.avg_pool1d(means, length // block, stride // block)
        return means.unsqueeze(_other(axis))

    return forward


def elu(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    [layer] = layers
    if type(layer) is not nn.ELU or layer.alpha != 1 or layer.inplace:
        return None
    return FastElu.apply


def draws_dropout(layer: nn.Module) -> bool:
    """Whether its rewrite, in training, agrees with it only in distribution."""
    return type(layer) is nn.Dropout or _is_from_braindecode(layer, "MultiHeadAttention")


def dropout(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    [layer] = layers
    if type(layer) is not nn.Dropout or layer.p == 1 or layer.inplace:
        return None

    def forward(x: torch.Tensor) -> torch.Tensor:
        return fast_dropout(x, layer.p) if layer.training else x

    return forward


def attention(layers: list[nn.Module], shape: torch.Size) -> Forward | None:
    """braindecode's self-attention, most of whose time goes to drawing the dropout of its weights."""
    layer: Any = layers[0]
    if not _is_from_braindecode(layer, "MultiHeadAttention") or not 0 < layer.att_drop < 1:
        return None

    def forward(x: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        if mask is not None:
            return type(layer).forward(layer, x, mask)
        queries = layer.rearrange_stack(layer.queries(x))  # (B, heads, T, D)
        keys = layer.rearrange_stack(layer.keys(x))
        values = layer.rearrange_stack(layer.values(x))
        scores = (queries / math.sqrt(queries.shape[-1])) @ keys.transpose(-2, -1)
        weights = scores.softmax(dim=-1)
        if layer.training:
            weights = fast_dropout(weights, layer.att_drop)
        return layer.projection(layer.rearrange_unstack(weights @ values))

    return forward


# Each matcher with the number of consecutive layers that it takes, the longest first.
MATCHERS: list[tuple[int, Callable[[list[nn.Module], torch.Size], Forward | None]]] = [
    (3, eegnet_stem),
    (2, shallow_stem),
    (1, combined_convolution),
    (1, depthwise_filter),
    (1, average_over_time),
    (1, elu),
    (1, dropout),
    (1, attention),
]
