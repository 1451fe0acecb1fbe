"""The EPECT paper's section 4.7: how its features vary across subjects, frames and classes."""

import numpy as np
from scipy.special import fdtrc

from bench.data.metadata import Metadata
from bench.models.solvers.linear import spread
from bench.results.explanation import Anova


def one_way(modality: str, source: str, values: np.ndarray, groups: np.ndarray) -> Anova:
    """The one-way ANOVA of (N,) values."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(codes, values) / sizes
    between, within = sizes @ (means - values.mean()) ** 2, np.sum((values - means[codes]) ** 2)
    degrees = len(sizes) - 1, len(values) - len(sizes)
    if min(degrees) < 1 or within < 1e-20:
        return Anova(modality=modality, source=source, f=None, degrees=degrees, p=None, eta_squared=None)
    f = between / degrees[0] / (within / degrees[1])
    share = between / (between + within)
    return Anova(
        modality=modality, source=source, f=f, degrees=degrees, p=fdtrc(*degrees, f), eta_squared=share
    )


def repeated_measures(values: np.ndarray, groups: np.ndarray, subject: np.ndarray) -> float | None:
    """The p-value from each subject's group means, with Greenhouse and Geisser's correction."""
    kinds = np.unique(groups)
    cells = [[values[(subject == name) & (groups == kind)] for kind in kinds] for name in np.unique(subject)]
    table = np.array([[cell.mean() for cell in row] for row in cells if all(map(len, row))])
    if len(table) < 2 or len(kinds) < 2:
        return None
    table -= table.mean(axis=1, keepdims=True)
    residual = table - table.mean(axis=0)
    scatter = residual.T @ residual
    if np.trace(scatter) < 1e-20:
        return None
    f = len(table) * (len(table) - 1) * np.sum(table.mean(axis=0) ** 2) / np.trace(scatter)
    degrees = np.trace(scatter) ** 2 / np.sum(scatter**2)  # ε (groups - 1)
    return float(fdtrc(degrees, degrees * (len(table) - 1), f))


def feature_anova(modality: str, features: np.ndarray, metadata: Metadata) -> list[Anova]:
    """The tests of the paper's Table 11, on the mean z-score of (N, frames, C, F) features."""
    flat = features.reshape(len(features) * features.shape[1], -1)
    level = ((flat - flat.mean(axis=0)) / spread(flat)).mean(axis=1).reshape(features.shape[:2])
    trial, subject, label = level.mean(axis=1), metadata.subject, metadata.label
    tests = [
        one_way(
            modality, f"subjects, in {metadata.classes[code]}", trial[label == code], subject[label == code]
        )
        for code in np.unique(label)
    ]
    frames = level.shape[1]
    for source, values, groups, owner in (
        ("frames", level.ravel(), np.tile(np.arange(frames), len(level)), subject.repeat(frames)),
        ("classes", trial, label, subject),
    ):
        tests.append(one_way(modality, source, values, groups))
        tests[-1].p_subjects = repeated_measures(values, groups, owner)
    return tests
