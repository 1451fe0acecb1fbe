"""The one training loop: Adam on class-balanced cross-entropy, keeping the best checkpoint."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from bench.core.errors import InputError
from bench.models.base import Rows, Training
from bench.models.neural.decoder import NetworkDecoder

# Near a repeated eigenvalue EPECT's gradient is huge, and one such step would stall Adam for hundreds.
_LARGEST_GRADIENT = 5.0


def check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0].split(". ")[0]
        raise InputError(
            f"Device {name!r} is not usable ({reason}). Use --device cpu, or cuda with a GPU."
        ) from None


@contextmanager
def repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seeded and on one thread, since the thread count changes rounding; the caller's state is restored."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            torch.random.fork_rng(devices=[device] if device.type == "cuda" else []),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


class Batches:
    """A fold's rows as tensors: held on an accelerator throughout, or read from the shared map on a CPU."""

    def __init__(self, rows: Rows, device: torch.device) -> None:
        self.rows = rows
        self.label = torch.as_tensor(rows.label, device=device)
        self.resident = None
        if device.type != "cpu" and len(rows):
            self.resident = [
                torch.cat([torch.as_tensor(rows.get(name, block), device=device) for block in rows.blocks()])
                for name in rows.names
            ]

    def __getitem__(self, index: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        if self.resident is None:
            return [torch.from_numpy(x) for x in self.rows.take(index.numpy()).values()], self.label[index]
        return [x[index] for x in self.resident], self.label[index]


class Adam:
    """Torch's fused Adam kernel without `torch.optim.Optimizer`, whose first use imports the compiler."""

    def __init__(self, network: nn.Module, learning_rate: float) -> None:
        self.rate = learning_rate
        self.state = {
            p: (torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in network.parameters()
            if p.requires_grad
        }

    @torch.no_grad()
    def step(self, loss: torch.Tensor) -> None:
        gradients = torch.autograd.grad(loss, list(self.state), allow_unused=True)
        used = {p: g.contiguous() for p, g in zip(self.state, gradients, strict=True) if g is not None}
        first, second, steps = (list(part) for part in zip(*(self.state[p] for p in used), strict=True))
        excess = (nn.utils.get_total_norm(used.values(), foreach=True) / _LARGEST_GRADIENT).clamp(min=1)
        adam(
            list(used), list(used.values()), first, second, [], steps, fused=True, grad_scale=excess,
            amsgrad=False, beta1=0.9, beta2=0.999, lr=self.rate, weight_decay=0, eps=1e-8, maximize=False,
        )  # fmt: skip


def _epoch(
    network: nn.Module, batches: Batches, weight: torch.Tensor, size: int, optimiser: Adam | None = None
) -> float:
    """The mean loss of one pass, which trains if there is an optimiser."""
    count, device = len(batches.label), batches.label.device
    network.train(optimiser is not None)
    order = (torch.randperm(count) if optimiser else torch.arange(count)).to(device)
    total = torch.zeros((), device=device)
    # Batches of near-equal size: batch normalisation cannot train on a last batch of one.
    for index in order.tensor_split(max(min(math.ceil(count / size), count // 2), 1)):
        inputs, label = batches[index]
        with torch.set_grad_enabled(optimiser is not None):
            loss = nn.functional.cross_entropy(network(*inputs), label, weight, reduction="sum") / len(index)
        if optimiser:
            optimiser.step(loss)
        total += loss.detach() * len(index)
    return float(total) / count


def fit_network(
    build: Callable[[], nn.Module],
    train: Rows,
    validation: Rows,
    settings: NetworkDecoder,
    training: Training,
) -> nn.Module:
    """A trained network, on the CPU. It takes the features of `train` in order, and gives logits."""
    device = torch.device(training.device)
    with repeatable(training.seed, device):
        network = build().to(device)
        optimiser = Adam(network, settings.learning_rate)
        share = np.bincount(train.label, minlength=training.classes) / len(train)
        weight = torch.tensor(1 / (training.classes * share), dtype=torch.float32, device=device)
        fitting, checking = Batches(train, device), Batches(validation, device)
        losses: list[float] = []
        checks: list[float] = []
        best, best_epoch, checkpoint = math.inf, 0, None
        for epoch in range(settings.epochs):
            losses.append(_epoch(network, fitting, weight, settings.batch_size, optimiser))
            if not math.isfinite(losses[-1]):
                raise FloatingPointError(
                    f"the loss is not finite in epoch {epoch + 1}; lower `learning_rate`"
                )
            if len(validation):
                checks.append(_epoch(network, checking, weight, 2 * settings.batch_size))
                if checks[-1] < best:
                    best, best_epoch = checks[-1], epoch
                    checkpoint = {name: tensor.clone() for name, tensor in network.state_dict().items()}
                elif 0 < settings.patience <= epoch - best_epoch:
                    break
        if checkpoint:
            network.load_state_dict(checkpoint)
    training.curve.update(train=losses, validation=checks)
    return network.cpu().eval()
