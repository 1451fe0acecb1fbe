"""A blend of linear views of EEG and fNIRS, which adapts to each new session without labels."""

import itertools
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.data.windows import Geometry
from bench.models.adaptive.session_offset import OffsetModel, fit_offset_model
from bench.models.adaptive.stacking import blend_weights, fit_view, stacking_targets
from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training
from bench.models.features.profiles import (
    band_changes,
    band_logarithms,
    bins_between,
    channel_spectra,
    haemodynamic_profile,
    slow_waves,
)
from bench.models.solvers.linear import spread

# Hz. Narrow bands tell rhythms apart, and wide ones have the samples that a large covariance needs.
_NARROW_BANDS = ((1, 4), (4, 8), (6, 10), (10, 15), (13, 20), (18, 30), (40, 58))
_WIDE_BANDS = ((1, 8), (8, 14), (14, 30), (8, 30), (30, 47), (62, 95))
_CHANGE_BANDS = ((1, 8), (8, 14), (14, 30))
_SPECTRUM_EDGES = (1, 2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 22, 25, 28, 32, 36, 41, 47, 58)
_SLOW_COSINES, _FNIRS_COSINES = 24, 3
_LARGEST_GROUP = 48  # channels; larger montages are dealt into groups, which keeps the cost linear in them


@dataclass(eq=False)
class AdaptivePredictor(Predictor):
    weights: dict[str, np.ndarray]  # (D, K) for each feature
    biases: dict[str, np.ndarray]  # (K,)
    offset: OffsetModel
    memory: int

    def reset(self) -> None:
        self.recent: deque[np.ndarray] = deque(maxlen=self.memory)

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        scores = sum(self._scores(name, features[name]) for name in self.weights)
        return np.array([self._answer(score) for score in np.asarray(scores)])

    def _scores(self, name: str, x: np.ndarray) -> np.ndarray:
        """(B, K); zeros for a window with no signal."""
        return (x @ self.weights[name] + self.biases[name]) * x.any(axis=1, keepdims=True)

    def _answer(self, score: np.ndarray) -> np.ndarray:
        if not score.any():
            return np.full(len(score), 1 / len(score))
        self.recent.append(score)
        return self.offset.probabilities(np.array(self.recent))


class Adaptive(Decoder, frozen=True):
    """Filter-bank covariances, spectra, slow waves and fNIRS, blended, and adapted to each session."""

    memory: int = Field(256, ge=1, le=10_000)  # windows from which a session's offset is inferred

    modalities = ("eeg", "fnirs")
    threaded = True

    @property
    def stateful(self) -> bool:
        return self.memory > 1

    def features(self, layout: Layout) -> dict[str, Feature]:
        features = dict(_eeg_features(layout["eeg"])) if "eeg" in layout else {}
        if "fnirs" in layout:
            if layout["fnirs"].samples < 2:
                raise InputError("An fNIRS window of one sample has no time course. Use longer windows.")
            count = min(_FNIRS_COSINES, layout["fnirs"].samples - 1)
            features["fnirs"] = Feature(haemodynamic_profile, "fnirs", {"count": count})
        return features

    def fit(self, training: Training) -> Predictor:
        train, targets = training.train, stacking_targets(training.train.metadata, training.classes)
        widths = {name: train.get(name, slice(1)).shape[1] for name in train.names}
        views, fits = [], []
        for name, feature in self.features(training.layout).items():
            for view in _views(feature, widths[name], training.layout):
                columns, grid = np.unique(view, return_inverse=True)
                x = _view_values(train, name, columns)
                # The columns of an EEG view share a natural scale; means and slopes do not.
                unit = spread(x) if feature.modality == "fnirs" else np.ones(len(columns))
                for fit in fit_view(x / unit.astype(np.float32), grid, targets):
                    views.append((name, columns, unit))
                    fits.append(fit)

        held_out = np.stack([fit.held_out for fit in fits], axis=-1)
        blend = blend_weights(held_out, targets)
        offset, noise = fit_offset_model(held_out @ blend, train.label, targets.sessions)
        # Every view is linear, so the blend folds into one set of weights.
        weights = {name: np.zeros((width, training.classes)) for name, width in widths.items()}
        biases = {name: np.zeros(training.classes) for name in widths}
        for (name, columns, unit), fit, share in zip(views, fits, blend / noise, strict=True):
            weights[name][columns] += share * fit.weights / unit[:, None]
            biases[name] += share * fit.bias
        return AdaptivePredictor(weights, biases, offset, self.memory)


def _eeg_features(eeg: Geometry) -> Iterator[tuple[str, Feature]]:
    banks = {
        "narrow bands": (band_logarithms, _resolved_bands(_NARROW_BANDS, eeg.samples, eeg.sfreq)),
        "wide bands": (band_logarithms, _resolved_bands(_WIDE_BANDS, eeg.samples, eeg.sfreq)),
        "changes": (band_changes, _resolved_bands(_CHANGE_BANDS, eeg.samples // 2, eeg.sfreq)),
        "spectra": (
            channel_spectra,
            _resolved_bands(list(itertools.pairwise(_SPECTRUM_EDGES)), eeg.samples, eeg.sfreq),
        ),
    }
    if not banks["wide bands"][1]:
        raise InputError(
            f"{eeg.samples} samples at {eeg.sfreq:g} Hz resolve nothing in 2-40 Hz. "
            "Use longer windows or a higher rate."
        )
    groups = -(-len(eeg.channels) // _LARGEST_GROUP)
    for group in range(groups):
        channels = list(range(group, len(eeg.channels), groups))
        suffix = f" {group + 1}" if groups > 1 else ""
        for name, (function, bands) in banks.items():
            if bands:
                options = {"channels": channels, "sfreq": eeg.sfreq, "bands": bands}
                yield name + suffix, Feature(function, "eeg", options)
        count = min(_SLOW_COSINES, eeg.samples - 1)
        yield "slow waves" + suffix, Feature(slow_waves, "eeg", {"channels": channels, "count": count})


def _resolved_bands(bands: Sequence[tuple[int, int]], samples: int, sfreq: float) -> list[list[float]]:
    """The bands that hold a frequency of the window's FFT; none if the window's level cannot be measured."""

    def resolved(band: Sequence[float]) -> bool:
        bins = bins_between(samples, sfreq, list(band))
        return bins.start < bins.stop

    if samples < 4 or not resolved([2, 40]):
        return []
    return [list(band) for band in bands if band[0] < 0.45 * sfreq and resolved(band)]


def _views(feature: Feature, width: int, layout: Layout) -> list[np.ndarray]:
    """Each view of a feature, as a matrix of column numbers."""
    channels = len(feature.options.get("channels", layout[feature.modality].channels))
    if feature.function not in (band_logarithms, band_changes):
        by_kind = np.arange(width).reshape(-1, channels)
        # Of fNIRS: the means and slopes; the deviations; everything.
        return [by_kind[:2], by_kind[-1:], by_kind] if feature.modality == "fnirs" else [by_kind]
    row, column = np.triu_indices(channels)
    square = np.empty((channels, channels), dtype=int)
    square[row, column] = square[column, row] = np.arange(len(row))
    bands = [start + square for start in range(0, width, len(row))]
    # The diagonals of all bands make a small view, which few windows suffice to fit.
    return [*bands, np.array([band.diagonal() for band in bands])]


def _view_values(rows: Rows, name: str, columns: np.ndarray) -> np.ndarray:
    """(N, D) values, read in bounded memory. Windows with no signal take the others' mean."""
    x = np.vstack([rows.get(name, block).take(columns, axis=1) for block in rows.blocks(64)])
    silent = ~x.any(axis=1)
    if silent.any() and not silent.all():
        x[silent] = x[~silent].mean(axis=0)
    return x
