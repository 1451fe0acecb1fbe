"""Attributions summed by class, modality, channel, feature and frame.

Rankings use the signed attribution toward the true class, over all windows. Its absolute value would
also credit whatever the decoder merely overfitted to, and a modality for having many features.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.attribution.methods import Attributed
from bench.models.base import Layout
from bench.results.explanation import Attribution, Completeness, Magnitudes, Profile, Share

_FRAME_AXIS, _CHANNEL_AXIS, _FEATURE_AXIS = 0, 1, 2  # of one class's attributions
_TINY = 1e-12  # keeps a window whose output did not change from dividing by zero


def completeness(total: np.ndarray, change: np.ndarray) -> Completeness:
    """From each window's (N,) summed attributions, and the change in its output."""
    gap = np.abs(total - change)
    size = np.abs(change) + _TINY
    return Completeness(
        gap=gap.sum() / size.sum(),
        median_gap=np.median(gap / size),
        within_tenth=np.mean(gap <= 0.1 * size),
    )


class AttributionSums:
    """Sums over folds, so that only one fold's attributions are held at a time."""

    def __init__(self, classes: Sequence[str], layout: Layout) -> None:
        self.classes = classes
        self.layout = layout
        self.signed: dict[str, np.ndarray] = {}  # (classes, frames, C, features) by modality
        self.absolute: dict[str, np.ndarray] = {}  # the same, over correctly classified windows
        self.windows = np.zeros(len(classes), int)
        self.correct = np.zeros(len(classes), int)
        self.totals: list[np.ndarray] = []  # each fold's (N,) summed attributions
        self.changes: list[np.ndarray] = []  # and the changes in output that they should equal

    def add(self, attributed: Attributed, label: np.ndarray, predicted: np.ndarray) -> None:
        codes = np.arange(len(self.classes))
        in_class = label == codes[:, None]  # (classes, N)
        correct_in_class = in_class & (label == predicted)
        self.windows += in_class.sum(axis=1)
        self.correct += correct_in_class.sum(axis=1)

        for modality, values in attributed.values.items():
            signed = np.tensordot(in_class, values, axes=1)
            absolute = np.tensordot(correct_in_class, np.abs(values), axes=1)
            self.signed[modality] = self.signed.get(modality, 0.0) + signed
            self.absolute[modality] = self.absolute.get(modality, 0.0) + absolute

        if attributed.change is not None:
            by_modality = [values.sum(axis=(1, 2, 3), dtype=float) for values in attributed.values.values()]
            self.totals.append(np.sum(by_modality, axis=0))
            self.changes.append(attributed.change)
        self.axes = replace(attributed, values={})  # the method and the names, which every fold shares

    def result(self) -> Attribution:
        class_means = {}  # (frames, C, features) by class, then by modality
        for code in np.flatnonzero(self.windows).tolist():
            means = {modality: sums[code] / self.windows[code] for modality, sums in self.signed.items()}
            class_means[self.classes[code]] = means
        overall = {}
        for modality in self.signed:
            overall[modality] = np.mean([means[modality] for means in class_means.values()], axis=0)

        magnitudes = []
        for modality in self.absolute:
            for code in np.flatnonzero(self.correct).tolist():
                magnitudes.append(self._magnitudes(modality, code))
        gaps = None
        if self.totals:
            gaps = completeness(np.concatenate(self.totals), np.concatenate(self.changes))

        return Attribution(
            **dict(self._profile(overall)),
            method=self.axes.method,
            steps=self.axes.steps,
            frame_starts=list(self.axes.frame_starts),
            classes={name: self._profile(means) for name, means in class_means.items()},
            magnitudes=magnitudes,
            completeness=gaps,
        )

    def _profile(self, means: Mapping[str, np.ndarray]) -> Profile:
        totals = {modality: values.sum() for modality, values in means.items()}
        largest_first = sorted(totals, key=lambda modality: -totals[modality])
        channels = {modality: geometry.channels for modality, geometry in self.layout.items()}
        frames = [values.sum(axis=(_CHANNEL_AXIS, _FEATURE_AXIS)) for values in means.values()]
        return Profile(
            modalities={modality: totals[modality] for modality in largest_first},
            channels=_ranked(means, channels, summed_axes=(_FRAME_AXIS, _FEATURE_AXIS)),
            features=_ranked(means, self.axes.features, summed_axes=(_FRAME_AXIS, _CHANNEL_AXIS)),
            frames=np.sum(frames, axis=0).tolist(),
        )

    def _magnitudes(self, modality: str, code: int) -> Magnitudes:
        mean = self.absolute[modality][code] / self.correct[code]
        by_channel = mean.sum(axis=_FEATURE_AXIS).T.tolist()  # (C, frames)
        by_feature = mean.sum(axis=_CHANNEL_AXIS).T.tolist()
        features = {}
        if modality in self.axes.features:
            features = dict(zip(self.axes.features[modality], by_feature, strict=True))
        return Magnitudes(
            label=self.classes[code],
            modality=modality,
            windows=self.correct[code],
            channels=dict(zip(self.layout[modality].channels, by_channel, strict=True)),
            features=features,
        )


def _ranked(
    means: Mapping[str, np.ndarray], names: Mapping[str, Sequence[str]], summed_axes: tuple[int, int]
) -> list[Share]:
    """The named entries of the remaining axis, the largest first."""
    shares = []
    for modality, values in means.items():
        if modality not in names:
            continue
        for name, value in zip(names[modality], values.sum(axis=summed_axes), strict=True):
            shares.append(Share(modality=modality, name=name, value=value))
    return sorted(shares, key=lambda share: -share.value)
