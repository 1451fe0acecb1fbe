"""What the decoders of EPECT's frame features have in common."""

from collections.abc import Mapping

import numpy as np

from bench.core.errors import InputError
from bench.models.base import Feature, Layout, Rows
from bench.models.features.frames import eeg_frame_features, fnirs_frame_features, frame_count
from bench.models.features.signal import usable_band
from bench.models.solvers.linear import spread

_EEG_PASS_BAND = (1, 45)  # Hz, as in the paper
_MOST_DEVIATIONS = 8.0  # a flat channel's logarithms would otherwise swamp every other feature


def frame_features(layout: Layout) -> dict[str, Feature]:
    """One (frames, C, features) array per modality, under the modality's name."""
    frames = frame_count(max(geometry.seconds for geometry in layout.values()))
    features = {}
    for modality, geometry in layout.items():
        if geometry.samples < 4:
            raise InputError(
                f"Frame features need 4 samples, but {modality} has {geometry.samples}. Use longer windows."
            )
        options = {"sfreq": geometry.sfreq, "frames": frames}
        if modality == "eeg":
            band = usable_band(geometry, *_EEG_PASS_BAND)
            features[modality] = Feature(eeg_frame_features, modality, options | {"band": band})
        else:
            features[modality] = Feature(fnirs_frame_features, modality, options)
    return features


def fused_frames(features: Mapping[str, np.ndarray]) -> np.ndarray:
    """(B, frames, D): EEG's channels and features, then fNIRS's."""
    by_modality = [features[name] for name in sorted(features)]
    return np.concatenate([values.reshape(*values.shape[:2], -1) for values in by_modality], axis=-1)


def frame_statistics(train: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each fused feature's (D,) mean and standard deviation over the training frames."""
    x = fused_frames(train.take(slice(None)))
    x = x.reshape(-1, x.shape[-1])
    return x.mean(axis=0, dtype=np.float64), spread(x)


def standardised_frames(
    features: Mapping[str, np.ndarray], mean: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """(B, frames, D) z-scores."""
    z_scores = (fused_frames(features) - mean) / scale
    return z_scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).astype(np.float32)
