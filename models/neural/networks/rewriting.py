"""Training a user's network with the quicker layers of `rewrites.py`, wherever they provably fit.

The network keeps its own classes and parameters. Only some layers' `forward` is replaced, and only while
it trains, so what is tested, explained and packaged is the network as its author wrote it.
"""

import copy
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from bench.models.neural.networks.rewrites import MATCHERS, Forward, draws_dropout

_SAME = 1e-3  # the largest relative difference that rounding in float32 explains


@dataclass(frozen=True, eq=False)
class _Call:
    layer: nn.Module
    input: torch.Tensor
    output: Any


@contextmanager
def quicker_layers(network: nn.Module, windows: torch.Tensor) -> Iterator[int]:
    """Within the block, the network runs rewritten. Yields the number of layers that were replaced.

    A copy is first tried on a few `windows`. If the rewrites change its outputs or gradients, as when it
    uses a value between two merged layers, the network runs unchanged.
    """
    with torch.random.fork_rng(devices=[]):
        forwards = _find_rewrites(network, windows) if _rewrites_hold(network, windows) else {}
    with _replaced(forwards):
        yield len(forwards)


@contextmanager
def _replaced(forwards: dict[nn.Module, Forward]) -> Iterator[None]:
    for layer, forward in forwards.items():
        layer.forward = forward
    try:
        yield
    finally:
        for layer in forwards:
            del layer.forward


def _unchanged(x: torch.Tensor) -> torch.Tensor:
    return x


def _find_rewrites(network: nn.Module, windows: torch.Tensor) -> dict[nn.Module, Forward]:
    """The new `forward` of each layer. Of merged layers, the first does the work of all."""
    calls = _trace(network, windows)
    times_called = Counter(call.layer for call in calls)
    forwards: dict[nn.Module, Forward] = {}
    for start, call in enumerate(calls):
        for length, match in MATCHERS:
            run = calls[start : start + length]
            layers = [each.layer for each in run]
            if len(run) < length or any(layer in forwards for layer in layers):
                continue
            if length > 1 and not _is_a_chain(run, times_called):
                continue
            forward = match(layers, call.input.shape)
            if forward is not None:
                forwards.update(dict.fromkeys(layers, _unchanged))
                forwards[call.layer] = forward
    return forwards


def _is_a_chain(run: list[_Call], times_called: Counter[nn.Module]) -> bool:
    """Whether each layer feeds the next, and serves nowhere else."""
    feeds = all(before.output is after.input for before, after in pairwise(run))
    return feeds and all(times_called[call.layer] == 1 for call in run)


def _trace(network: nn.Module, windows: torch.Tensor) -> list[_Call]:
    """The calls of layers that may be rewritten, in order. A copy makes them, as a call may change state."""
    twin = copy.deepcopy(network).eval()
    originals = dict(zip(twin.modules(), network.modules(), strict=True))
    calls = []

    def record(layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        if inputs and isinstance(inputs[0], torch.Tensor):
            calls.append(_Call(originals[layer], inputs[0], output))

    for name, layer in twin.named_modules():
        is_constraint = "parametrizations" in name.split(".")  # it acts on weights, not on the signal
        is_customised = "forward" in vars(layer) or layer._forward_hooks or layer._forward_pre_hooks
        if not (is_constraint or is_customised or isinstance(layer, nn.Sequential)):
            layer.register_forward_hook(record)
    with torch.no_grad():
        twin(windows)
    return calls


def _rewrites_hold(network: nn.Module, windows: torch.Tensor) -> bool:
    try:
        rewritten = copy.deepcopy(network)
        with _replaced(_find_rewrites(rewritten, windows)):
            found = _outputs_and_gradients(rewritten, windows)
        if _agree(found, _outputs_and_gradients(copy.deepcopy(network), windows)):
            return True
        # The fault may be torch's. On some processors its float32 gradient of a tall kernel is wrong, as
        # for ShallowFBCSPNet with 14 to 19 channels in torch 2.14. Its float64 code is another.
        return _agree(found, _outputs_and_gradients(copy.deepcopy(network).double(), windows.double()))
    except Exception:  # if the fault is the network's own, training it unchanged will report it
        return False


def _agree(found: list[torch.Tensor], expected: list[torch.Tensor]) -> bool:
    return all((a - b).norm() <= _SAME * b.norm() for a, b in zip(found, expected, strict=True))


def _outputs_and_gradients(network: nn.Module, windows: torch.Tensor) -> list[torch.Tensor]:
    """In training and in evaluation. Dropout is turned off, as its rewrite draws other numbers."""
    results = []
    for training in (True, False):
        network.train(training)
        for layer in network.modules():
            if draws_dropout(layer):
                layer.eval()
        torch.manual_seed(0)
        logits = network(windows)
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        # Of one number, since for any other output torch first imports SymPy, which takes over a second.
        loss = (logits * torch.randn(logits.shape)).sum()
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        results.append(logits.detach())
        results.append(torch.cat([gradient.flatten() for gradient in gradients]))
    return results
