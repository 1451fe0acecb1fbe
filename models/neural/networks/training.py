"""The one training loop: Adam on class-balanced cross-entropy, keeping the best checkpoint."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from bench.core.errors import InputError
from bench.models.base import Rows, Training

# Near a repeated eigenvalue EPECT's gradient is huge, and one such step would stall Adam for hundreds.
_LARGEST_GRADIENT = 5.0
_ADAM_DEFAULTS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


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


class TrainingSettings(Protocol):
    """The parameters of a `NetworkDecoder` that the loop reads."""

    @property
    def epochs(self) -> int: ...
    @property
    def patience(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def weight_decay(self) -> float: ...
    @property
    def schedule(self) -> str: ...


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
            inputs = [torch.from_numpy(x) for x in self.rows.take(index.numpy()).values()]
        else:
            inputs = [x[index] for x in self.resident]
        return inputs, self.label[index]


class _AdamState(NamedTuple):
    mean: torch.Tensor  # of a parameter's gradients
    mean_square: torch.Tensor
    steps: torch.Tensor


class Adam:
    """`torch.optim`'s Adam, or with weight decay its AdamW, on clipped gradients.

    It is called as a function, since the first `torch.optim.Optimizer` of a process imports torch's compiler,
    which takes longer than a small fold.
    """

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float = 0) -> None:
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.states: dict[torch.Tensor, _AdamState] = {}

    def step(self, loss: torch.Tensor) -> None:
        self._forget_gradients()
        loss.backward()
        gradients = {p: p.grad for p in self.parameters if p.grad is not None}
        with torch.no_grad():
            self._update(list(gradients), list(gradients.values()))
        self._forget_gradients()

    def _forget_gradients(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def _update(self, parameters: list[torch.Tensor], gradients: list[torch.Tensor]) -> None:
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        excess = (norm / _LARGEST_GRADIENT).clamp(min=1)
        # The fused kernel walks through memory, so it is right only if that is in the same order in each.
        fused = all(x.is_contiguous() and x.is_floating_point() for x in (*parameters, *gradients))
        if not fused:
            gradients = [gradient / excess for gradient in gradients]
        states = [self._state(parameter) for parameter in parameters]
        adam(
            parameters,
            gradients,
            exp_avgs=[state.mean for state in states],
            exp_avg_sqs=[state.mean_square for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.steps for state in states],
            fused=fused,
            foreach=False,
            grad_scale=excess if fused else None,
            lr=self.learning_rate,
            weight_decay=self.weight_decay,
            decoupled_weight_decay=self.weight_decay > 0,
            **_ADAM_DEFAULTS,
        )

    def _state(self, parameter: torch.Tensor) -> _AdamState:
        if parameter not in self.states:
            steps = torch.zeros((), device=parameter.device)
            self.states[parameter] = _AdamState(
                torch.zeros_like(parameter), torch.zeros_like(parameter), steps
            )
        return self.states[parameter]


class _BestEpoch:
    """The weights at the lowest validation loss so far."""

    def __init__(self) -> None:
        self.loss = math.inf
        self.epoch = 0
        self.weights: dict[str, torch.Tensor] = {}

    def consider(self, network: nn.Module, epoch: int, loss: float) -> None:
        if loss < self.loss:
            self.loss = loss
            self.epoch = epoch
            self.weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}


def run_epoch(
    network: nn.Module, batches: Batches, weight: torch.Tensor, size: int, optimiser: Adam | None = None
) -> float:
    """The mean loss of one pass, which trains if there is an optimiser. The network stays in its mode."""
    count = len(batches.label)
    device = batches.label.device
    trains = optimiser is not None
    order = torch.randperm(count) if trains else torch.arange(count)
    # Batches of near-equal size, and of two or more: batch normalisation cannot train on one window.
    batch_count = min(math.ceil(count / size), count // 2)
    total = torch.zeros((), device=device)
    for index in order.to(device).tensor_split(max(batch_count, 1)):
        inputs, label = batches[index]
        with torch.set_grad_enabled(trains):
            loss = nn.functional.cross_entropy(network(*inputs), label, weight, reduction="sum") / len(index)
        if optimiser is not None:
            optimiser.step(loss)
        total += loss.detach() * len(index)
    return float(total) / count


def class_weights(label: np.ndarray, classes: int, device: torch.device) -> torch.Tensor:
    """(classes,) weights of the loss, under which every class counts equally."""
    share = np.maximum(np.bincount(label, minlength=classes), 1) / len(label)
    return torch.tensor(1 / (classes * share), dtype=torch.float32, device=device)


def _scheduled_rate(settings: TrainingSettings, epoch: int) -> float:
    if settings.schedule == "cosine":
        return settings.learning_rate * (1 + math.cos(math.pi * epoch / settings.epochs)) / 2
    return settings.learning_rate


def fit_network(
    build: Callable[[], nn.Module],
    train: Rows,
    validation: Rows,
    settings: TrainingSettings,
    training: Training,
) -> nn.Module:
    """A trained network, on the CPU. It takes the features of `train` in order, and gives logits."""
    device = torch.device(training.device)
    class_weight = class_weights(train.label, training.classes, device)
    train_batches = Batches(train, device)
    validation_batches = Batches(validation, device)
    train_losses: list[float] = []
    validation_losses: list[float] = []
    best = _BestEpoch()
    with repeatable(training.seed, device):
        network = build().to(device)
        optimiser = Adam(network, settings.learning_rate, settings.weight_decay)
        for epoch in range(settings.epochs):
            optimiser.learning_rate = _scheduled_rate(settings, epoch)
            loss = run_epoch(network.train(), train_batches, class_weight, settings.batch_size, optimiser)
            if not math.isfinite(loss):
                raise FloatingPointError(
                    f"the loss is not finite in epoch {epoch + 1}; lower `learning_rate`"
                )
            train_losses.append(loss)
            if len(validation) == 0:
                continue
            loss = run_epoch(network.eval(), validation_batches, class_weight, 2 * settings.batch_size)
            validation_losses.append(loss)
            best.consider(network, epoch, loss)
            if settings.patience > 0 and epoch - best.epoch >= settings.patience:
                break
        if best.weights:
            network.load_state_dict(best.weights)
    training.curve.update(train=train_losses, validation=validation_losses)
    return network.cpu().eval()
