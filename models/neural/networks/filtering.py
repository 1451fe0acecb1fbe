"""The first layers of EEG networks, in a cheaper order of operations and with the same results.

Most networks filter every channel in time with several kernels, then mix the channels. Both steps are
linear and commute, so here the channels are mixed first, and far fewer signals are filtered. Filtering is
a product of spectra. As in torch, a "convolution" is a correlation.
"""

import math

import torch
from torch import nn

Padding = tuple[int, int]  # zeros before and after the signal

_FFT_SIZE_STEP = 64  # multiples of this have small prime factors, and so quick transforms


def _fft_size(samples: int, kernel_size: int) -> int:
    """Long enough that no output wraps around."""
    return _FFT_SIZE_STEP * math.ceil((samples + kernel_size - 1) / _FFT_SIZE_STEP)


def _frequency_response(kernels: torch.Tensor, size: int, padding: Padding) -> torch.Tensor:
    """(..., frequencies) of (..., K) kernels, delayed so that the first output is the padded signal's."""
    padded = nn.functional.pad(kernels, (0, size - kernels.shape[-1]))
    return torch.fft.rfft(padded.roll(-padding[0], dims=-1)).conj()


def _output_count(samples: int, kernel_size: int, padding: Padding) -> int:
    return samples + sum(padding) - kernel_size + 1


def filter_each_map(x: torch.Tensor, kernels: torch.Tensor, padding: Padding) -> torch.Tensor:
    """(B, maps, outputs): each of the (B, maps, T) signals through its own of the (maps, K) kernels."""
    samples, kernel_size = x.shape[-1], kernels.shape[-1]
    size = _fft_size(samples, kernel_size)
    spectrum = torch.fft.rfft(x, size) * _frequency_response(kernels, size, padding)
    return torch.fft.irfft(spectrum, size)[..., : _output_count(samples, kernel_size, padding)]


def filter_normalise_mix(
    x: torch.Tensor,
    kernels: torch.Tensor,
    padding: Padding,
    norm: nn.BatchNorm1d | nn.BatchNorm2d,
    spatial: torch.Tensor,
) -> torch.Tensor:
    """EEGNet's stem: (B, C, T) through (filters, K) kernels, a batch norm, and (maps, C) spatial filters.

    Each temporal filter has maps / filters spatial ones. Gives (B, maps, outputs).
    """
    samples, kernel_size = x.shape[-1], kernels.shape[-1]
    size = _fft_size(samples, kernel_size)
    outputs = _output_count(samples, kernel_size, padding)
    spectrum = torch.view_as_real(torch.fft.rfft(x, size)).flatten(2)  # (B, C, 2 * frequencies)
    response = _frequency_response(kernels, size, padding)

    assert norm.running_mean is not None and norm.running_var is not None
    mean, variance = norm.running_mean, norm.running_var
    if norm.training:
        count = len(x) * x.shape[1] * outputs
        total, energy = _output_sums(x, spectrum, kernels, response, padding)
        mean = total / count
        variance = (energy / count - mean**2).clamp(min=0)
        _update_running_statistics(norm, mean, variance, count)

    # The batch norm is now a gain and an offset for each temporal filter.
    gain = norm.weight * (variance + norm.eps).rsqrt()
    offset = norm.bias - gain * mean
    depth = len(spatial) // len(kernels)
    map_response = (gain[:, None] * response).repeat_interleave(depth, dim=0)
    map_offset = offset.repeat_interleave(depth) * spatial.sum(dim=1)

    mixed = torch.bmm(spatial.expand(len(x), -1, -1), spectrum)
    mixed_spectrum = torch.view_as_complex(mixed.unflatten(2, (-1, 2)))
    return torch.fft.irfft(mixed_spectrum * map_response, size)[..., :outputs] + map_offset[:, None]


def _output_sums(
    x: torch.Tensor, spectrum: torch.Tensor, kernels: torch.Tensor, response: torch.Tensor, padding: Padding
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each temporal filter's (filters,) sum of outputs, and of their squares, without computing them.

    Parseval's theorem gives both for every position at which the kernel touches the signal. The
    positions that reach beyond the padding are then taken off.
    """
    power = spectrum.square().sum(dim=(0, 1)).view(-1, 2).sum(dim=1)  # (frequencies,)
    size = 2 * (len(power) - 1)
    mirrored = torch.full_like(power, 2)  # the negative frequencies count too
    mirrored[0] = mirrored[-1] = 1
    total = spectrum[..., 0].sum() * kernels.sum(dim=1)
    energy = (response.real**2 + response.imag**2) @ (mirrored * power) / size

    overhang = kernels.shape[-1] - 1
    start = x[..., : overhang - padding[0]]
    end = x[..., max(x.shape[-1] - (overhang - padding[1]), 0) :]
    start_total, start_energy = _edge_sums(start, kernels, overhang - padding[0])
    end_total, end_energy = _edge_sums(end.flip(-1), kernels.flip(-1), overhang - padding[1])
    return total - start_total - end_total, energy - start_energy - end_energy


def _edge_sums(
    edge: torch.Tensor, kernels: torch.Tensor, positions: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The same two sums, over the first `positions` at which a kernel slides onto the signal's `edge`."""
    signals = edge.flatten(0, 1)  # (B * C, samples)
    kernel_size = kernels.shape[-1]
    shifted = nn.functional.pad(kernels, (0, positions)).unfold(-1, signals.shape[1], 1)
    taps = shifted[:, kernel_size - positions : kernel_size]  # (filters, positions, samples)
    total = taps.sum(dim=1) @ signals.sum(dim=0)
    energy = (taps @ (signals.T @ signals) * taps).sum(dim=(1, 2))
    return total, energy


@torch.no_grad()
def _update_running_statistics(
    norm: nn.BatchNorm1d | nn.BatchNorm2d, mean: torch.Tensor, variance: torch.Tensor, count: int
) -> None:
    """As the batch norm itself would have."""
    buffers = dict(norm.named_buffers())
    buffers["num_batches_tracked"].add_(1)
    momentum = norm.momentum
    if momentum is None:  # a plain average over the batches
        momentum = 1 / int(buffers["num_batches_tracked"])
    buffers["running_mean"].lerp_(mean, momentum)
    buffers["running_var"].lerp_(variance * count / (count - 1), momentum)
