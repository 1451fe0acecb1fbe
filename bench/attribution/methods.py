"""Each held-out window's attributions, by the method that its decoder allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.attribution.gradients import STEPS, integrated_gradients, linear_gradients
from bench.attribution.held_out import HeldOut
from bench.attribution.swapping import swapper
from bench.core.threads import map_in_threads
from bench.models.classical.spectral import SPECTRAL_BANDS, log_band_powers
from bench.models.features.frames import FRAME_FEATURE_NAMES, HOP_SECONDS
from bench.models.solvers.linear import LinearPredictor
from bench.results.explanation import Method

# A raw signal's attributions are summed over slices of time, as many as a page can show.
_SLICE_SECONDS = 0.5
_MOST_SLICES = 20


@dataclass(frozen=True, eq=False)
class Attributed:
    method: Method
    values: Mapping[str, np.ndarray]  # (N, frames, C, features) by modality
    features: Mapping[str, Sequence[str]]  # their names; none if the method does not resolve features
    frame_starts: Sequence[float] = (0.0,)
    change: np.ndarray | None = None  # (N,) in the model's output, from the baseline to each window
    steps: int | None = None


def attribute(held: HeldOut, seed: int) -> Attributed:
    """Integrated Gradients where the decoder has gradients and no session state, else the channel swap."""
    network = getattr(held.predictor, "network", None)
    if network is not None and not held.stateful:
        # Imported here, so that classical decoders are spared torch.
        from bench.models.neural.networks.predictor import FramePredictor, NetworkPredictor

        if isinstance(held.predictor, FramePredictor):
            return _of_frames(held, network, held.predictor.network_input(held.features))
        if isinstance(held.predictor, NetworkPredictor) or _is_plain_module(network):
            return _of_signal(held, network)
    functions = [feature.function for feature in held.recipe.values()]
    if type(held.predictor) is LinearPredictor and functions == [log_band_powers]:
        return _of_band_powers(held, held.predictor)
    return channel_swap(held, seed)


def _is_plain_module(network: object) -> bool:
    """A user's network, with no session state that the steps of a path would disturb."""
    from bench.models.neural.networks.foreign import ForeignNetwork

    if not isinstance(network, ForeignNetwork):
        return False
    return not any(hasattr(module, "reset_state") for module in network.modules())


def _gradients(held: HeldOut, network: object, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    import torch

    assert isinstance(network, torch.nn.Module)
    is_double = any(parameter.dtype == torch.float64 for parameter in network.parameters())
    inputs = x.astype(np.float64 if is_double else np.float32)
    return integrated_gradients(network.cpu(), inputs, held.metadata.label)


def _of_frames(held: HeldOut, network: object, frames: np.ndarray) -> Attributed:
    """Zero is each feature's training mean, since the network reads z-scores."""
    values, change = _gradients(held, network, frames)
    by_modality = {}
    start = 0
    for modality in sorted(held.features):  # as `fused_frames` joins them
        shape = held.features[modality].shape  # (N, frames, C, features)
        stop = start + shape[2] * shape[3]
        by_modality[modality] = values[..., start:stop].reshape(shape)
        start = stop
    frame_starts = [HOP_SECONDS * frame for frame in range(values.shape[1])]
    return Attributed("integrated-gradients", by_modality, FRAME_FEATURE_NAMES, frame_starts, change, STEPS)


def _of_signal(held: HeldOut, network: object) -> Attributed:
    values, change = _gradients(held, network, held.features["signal"])
    modality = held.recipe["signal"].modality
    geometry = held.layout[modality]
    most_slices = min(_MOST_SLICES, geometry.samples)
    slices = int(np.clip(round(geometry.seconds / _SLICE_SECONDS), 1, most_slices))
    first_samples = np.arange(slices) * geometry.samples // slices
    by_slice = np.add.reduceat(values, first_samples, axis=-1)  # (N, C, slices)
    as_frames = by_slice.swapaxes(1, 2)[..., None]
    frame_starts = list(first_samples / geometry.sfreq)
    return Attributed("integrated-gradients", {modality: as_frames}, {}, frame_starts, change, STEPS)


def _of_band_powers(held: HeldOut, predictor: LinearPredictor) -> Attributed:
    """Zero is the training mean here too, and the integral has a closed form."""
    [name] = held.recipe
    label = held.metadata.label
    power = held.features[name]  # (N, 2, C, bands): absolute and relative
    windows, _, channels, _ = power.shape
    baseline = held.train.get(name).mean(axis=0, keepdims=True)

    deviation = (power - baseline).reshape(windows, -1)
    values = linear_gradients(deviation, predictor.weights, label).reshape(power.shape)
    by_channel = values.swapaxes(1, 2).reshape(windows, 1, channels, -1)

    logits = (predictor.vectors({name: power}) - predictor.vectors({name: baseline})) @ predictor.weights
    change = logits[np.arange(windows), label] - logits.mean(axis=1)

    bands = [f"{low}-{high} Hz" for low, high in SPECTRAL_BANDS]
    names = bands + [f"{band}, relative" for band in bands]
    return Attributed("integrated-gradients", {"eeg": by_channel}, {"eeg": names}, change=change)


def channel_swap(held: HeldOut, seed: int) -> Attributed:
    """What the true class loses when a channel comes from another window of the subject."""
    donor = _donor_windows(held.metadata.subject, seed)
    values = {}
    for modality in held.signals:
        losses = _swap_losses(held, modality, donor)
        values[modality] = losses[:, None, :, None]  # as one frame and one feature
    return Attributed("channel-swap", values, {})


def _swap_losses(held: HeldOut, modality: str, donor: np.ndarray) -> np.ndarray:
    """(N, C)."""
    signal = held.signals[modality]
    true_class = (np.arange(len(signal)), held.metadata.label)
    before = held.probability[true_class]
    swaps = {
        name: swapper(feature, signal, held.features[name], donor)
        for name, feature in held.recipe.items()
        if feature.modality == modality and held.predictor.reads(name)
    }

    def loss(channel: int) -> np.ndarray:
        changed = {name: swap(channel) for name, swap in swaps.items()}
        return before - held.probability_with(changed)[true_class]

    each = map_in_threads if held.threaded else map
    return np.column_stack(list(each(loss, range(signal.shape[1]))))


def _donor_windows(subject: np.ndarray, seed: int) -> np.ndarray:
    """(N,) for each window, another of its subject: its neighbour in a random ring."""
    random = np.random.default_rng(seed)
    donor = np.arange(len(subject))
    for name in np.unique(subject):
        ring = random.permutation(np.flatnonzero(subject == name))
        donor[ring] = np.roll(ring, 1)
    return donor
