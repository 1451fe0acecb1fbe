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


def completeness(total: np.ndarray, change: np.ndarray) -> Completeness:
    """From each window's (N,) summed attributions, and the change in its output."""
    miss, size = np.abs(total - change), np.abs(change) + 1e-12
    return Completeness(
        gap=miss.sum() / size.sum(),
        median_gap=np.median(miss / size),
        within_tenth=np.mean(miss <= 0.1 * size),
    )


class Tally:
    """Sums over folds, so that only one fold's attributions are held at a time."""

    def __init__(self, classes: Sequence[str], layout: Layout) -> None:
        self.classes, self.layout = classes, layout
        self.signed: dict[str, np.ndarray] = {}  # (classes, frames, C, features) by modality
        self.absolute: dict[str, np.ndarray] = {}  # the same, over correctly classified windows
        self.windows, self.right = np.zeros((2, len(classes)), int)
        self.sums: list[np.ndarray] = []  # (2, N): summed attributions, and the change in output

    def add(self, found: Attributed, label: np.ndarray, predicted: np.ndarray) -> None:
        member = (label == np.arange(len(self.classes))[:, None]).astype(np.float32)
        right = member * (label == predicted)
        self.windows += member.sum(axis=1).astype(int)
        self.right += right.sum(axis=1).astype(int)
        for name, values in found.values.items():
            self.signed[name] = self.signed.get(name, 0.0) + np.tensordot(member, values, 1)
            self.absolute[name] = self.absolute.get(name, 0.0) + np.tensordot(right, np.abs(values), 1)
        if found.change is not None:
            total = sum(values.sum(axis=(1, 2, 3), dtype=float) for values in found.values.values())
            self.sums.append(np.array([total, found.change]))
        self.kind = replace(found, values={})

    def result(self) -> Attribution:
        present = np.flatnonzero(self.windows).tolist()
        means = {
            m: sums[present] / self.windows[present, None, None, None] for m, sums in self.signed.items()
        }
        return Attribution(
            **dict(self._profile({name: each.mean(axis=0) for name, each in means.items()})),
            method=self.kind.method,
            steps=self.kind.steps,
            frame_starts=list(self.kind.frame_starts),
            classes={
                self.classes[code]: self._profile({name: each[place] for name, each in means.items()})
                for place, code in enumerate(present)
            },
            magnitudes=[
                self._magnitudes(m, code)
                for m in self.absolute
                for code in np.flatnonzero(self.right).tolist()
            ],
            completeness=completeness(*np.hstack(self.sums)) if self.sums else None,
        )

    def _profile(self, means: Mapping[str, np.ndarray]) -> Profile:
        def ranked(names: Mapping[str, Sequence[str]], others: tuple[int, int]) -> list[Share]:
            shares = [
                Share(modality=modality, name=name, value=value)
                for modality, values in means.items()
                if modality in names
                for name, value in zip(names[modality], values.sum(axis=others), strict=True)
            ]
            return sorted(shares, key=lambda share: -share.value)

        return Profile(
            modalities=dict(sorted(((m, v.sum()) for m, v in means.items()), key=lambda item: -item[1])),
            channels=ranked({name: geometry.channels for name, geometry in self.layout.items()}, (0, 2)),
            features=ranked(self.kind.features, (0, 1)),
            frames=np.sum([values.sum(axis=(1, 2)) for values in means.values()], axis=0).tolist(),
        )

    def _magnitudes(self, modality: str, code: int) -> Magnitudes:
        mean = self.absolute[modality][code] / self.right[code]
        return Magnitudes(
            label=self.classes[code],
            modality=modality,
            windows=self.right[code],
            channels=dict(zip(self.layout[modality].channels, mean.sum(axis=2).T.tolist(), strict=True)),
            features=dict(
                zip(self.kind.features.get(modality, ()), mean.sum(axis=1).T.tolist(), strict=False)
            ),
        )
