"""Each held-out window's attributions, by the method that its decoder allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.attribution.gradients import STEPS, integrated_gradients, linear_gradients
from bench.attribution.held_out import HeldOut
from bench.data.metadata import split_by
from bench.models.classical.spectral import SPECTRAL_BANDS, log_band_powers
from bench.models.features.frames import FRAME_FEATURE_NAMES, HOP_SECONDS
from bench.models.solvers.linear import LinearPredictor
from bench.results.explanation import Method

_SLICE_SECONDS, _MOST_SLICES = 0.5, 20  # a raw signal's attributions are summed over slices of time


@dataclass(frozen=True, eq=False)
class Attributed:
    method: Method
    values: Mapping[str, np.ndarray]  # (N, frames, C, features) by modality
    features: Mapping[str, Sequence[str]]  # their names; none if the method does not resolve features
    frame_starts: Sequence[float] = (0.0,)
    change: np.ndarray | None = None  # (N,) in the model's output, from the baseline to each window
    steps: int | None = None


def attribute(held: HeldOut, seed: int) -> Attributed:
    if not held.stateful and (network := getattr(held.predictor, "network", None)) is not None:
        # Nothing below is reached without torch, which classical decoders are spared.
        from bench.models.neural.networks.predictor import FramePredictor, NetworkPredictor

        if isinstance(held.predictor, FramePredictor):
            return _of_frames(held, *_gradients(held, network, held.predictor.network_input(held.features)))
        if isinstance(held.predictor, NetworkPredictor) or _is_plain_module(network):
            return _of_signal(held, *_gradients(held, network, held.features["signal"]))
    if type(held.predictor) is LinearPredictor and [f.function for f in held.recipe.values()] == [
        log_band_powers
    ]:
        return _of_band_powers(held, held.predictor)
    return channel_swap(held, seed)


def _is_plain_module(network: object) -> bool:
    """A user's network, with no session state that the steps of a path would disturb."""
    from bench.models.neural.networks.foreign import ForeignNetwork

    return isinstance(network, ForeignNetwork) and not any(
        hasattr(m, "reset_state") for m in network.modules()
    )


def _gradients(held: HeldOut, network: object, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    import torch

    assert isinstance(network, torch.nn.Module)
    double = any(parameter.dtype == torch.float64 for parameter in network.parameters())
    return integrated_gradients(network.cpu(), x.astype(float if double else np.float32), held.metadata.label)


def _of_frames(held: HeldOut, values: np.ndarray, change: np.ndarray) -> Attributed:
    """Zero is each feature's training mean, since the network reads z-scores."""
    shapes = {
        name: held.features[name].shape for name in sorted(held.features)
    }  # as `fused_frames` joins them
    parts = np.split(values, np.cumsum([shape[2] * shape[3] for shape in shapes.values()])[:-1], axis=-1)
    by_modality = {
        name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }
    starts = [HOP_SECONDS * frame for frame in range(values.shape[1])]
    return Attributed("integrated-gradients", by_modality, FRAME_FEATURE_NAMES, starts, change, STEPS)


def _of_signal(held: HeldOut, values: np.ndarray, change: np.ndarray) -> Attributed:
    modality = held.recipe["signal"].modality
    geometry = held.layout[modality]
    slices = int(np.clip(round(geometry.seconds / _SLICE_SECONDS), 1, min(_MOST_SLICES, geometry.samples)))
    starts = np.arange(slices) * geometry.samples // slices
    summed = np.add.reduceat(values, starts, axis=-1).swapaxes(1, 2)[..., None]
    return Attributed(
        "integrated-gradients", {modality: summed}, {}, list(starts / geometry.sfreq), change, STEPS
    )


def _of_band_powers(held: HeldOut, predictor: LinearPredictor) -> Attributed:
    """Zero is the training mean here too, and the integral has a closed form."""
    (name,), label = held.recipe, held.metadata.label
    power, mean = held.features[name], held.train.get(name).mean(axis=0, keepdims=True)
    values = linear_gradients((power - mean).reshape(len(power), -1), predictor.weights, label)
    logits = (predictor.vectors({name: power}) - predictor.vectors({name: mean})) @ predictor.weights
    change = logits[np.arange(len(label)), label] - logits.mean(axis=1)
    by_channel = values.reshape(power.shape).swapaxes(1, 2).reshape(len(power), 1, power.shape[2], -1)
    names = [f"{low}-{high} Hz{kind}" for kind in ("", ", relative") for low, high in SPECTRAL_BANDS]
    return Attributed("integrated-gradients", {"eeg": by_channel}, {"eeg": names}, change=change)


def channel_swap(held: HeldOut, seed: int) -> Attributed:
    """What the true class loses when a channel comes from another window of the subject."""
    random, every = np.random.default_rng(seed), np.arange(len(held.metadata))
    donor = every.copy()
    for rows in split_by(every, np.unique(held.metadata.subject, return_inverse=True)[1]):
        ring = random.permutation(rows)
        donor[ring] = np.roll(ring, 1)
    values = {}
    for modality, signal in held.signals.items():
        swapped, losses = signal.copy(), []
        for channel in range(signal.shape[1]):
            swapped[:, channel] = signal[donor, channel]
            losses.append(
                (held.probability - held.probability_with(modality, swapped))[every, held.metadata.label]
            )
            swapped[:, channel] = signal[:, channel]
        values[modality] = np.stack(losses, axis=1)[:, None, :, None]
    return Attributed("channel-swap", values, {})
