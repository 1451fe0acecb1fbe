"""The EPECT paper's section 4.7: how its features vary across subjects, frames and classes."""

import numpy as np

from bench.data.metadata import Metadata
from bench.models.solvers.linear import spread
from bench.results.explanation import Anova

_NO_VARIATION = 1e-20  # a sum of squares this small is rounding error


def one_way(modality: str, source: str, values: np.ndarray, groups: np.ndarray) -> Anova:
    """The one-way ANOVA of (N,) values."""
    from scipy.stats import f_oneway

    samples = [values[groups == group] for group in np.unique(groups)]
    degrees_between = len(samples) - 1
    degrees_within = len(values) - len(samples)
    degrees = (degrees_between, degrees_within)
    squares_within = sum(len(sample) * sample.var() for sample in samples)
    if min(degrees) < 1 or squares_within < _NO_VARIATION:
        return Anova(modality=modality, source=source, f=None, degrees=degrees, p=None, eta_squared=None)

    f, p = f_oneway(*samples)
    eta_squared = f * degrees_between / (f * degrees_between + degrees_within)
    return Anova(modality=modality, source=source, f=f, degrees=degrees, p=p, eta_squared=eta_squared)


def repeated_measures(values: np.ndarray, groups: np.ndarray, subject: np.ndarray) -> float | None:
    """The p-value from each subject's group means, with Greenhouse and Geisser's correction."""
    from scipy.stats import f as f_distribution

    means = _group_means_by_subject(values, groups, subject)
    subjects, group_count = means.shape
    if subjects < 2 or group_count < 2:
        return None

    means -= means.mean(axis=1, keepdims=True)
    group_effect = means.mean(axis=0)
    residual = means - group_effect
    scatter = residual.T @ residual
    squares_error = np.trace(scatter)
    if squares_error < _NO_VARIATION:
        return None

    squares_effect = subjects * np.sum(group_effect**2)
    f = (subjects - 1) * squares_effect / squares_error
    degrees = squares_error**2 / np.sum(scatter**2)  # ε (groups - 1)
    return float(f_distribution.sf(f, degrees, degrees * (subjects - 1)))


def _group_means_by_subject(values: np.ndarray, groups: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """(S, groups) means, for the subjects who have values in every group."""
    group_names = np.unique(groups)
    means = []
    for name in np.unique(subject):
        samples = [values[(subject == name) & (groups == group)] for group in group_names]
        if all(len(sample) > 0 for sample in samples):
            means.append([sample.mean() for sample in samples])
    return np.reshape(means, (len(means), len(group_names)))


def feature_anova(modality: str, features: np.ndarray, metadata: Metadata) -> list[Anova]:
    """The tests of the paper's Table 11, on the mean z-score of (N, frames, C, F) features."""
    windows, frames = features.shape[:2]
    vectors = features.reshape(windows * frames, -1)
    z_scores = (vectors - vectors.mean(axis=0)) / spread(vectors)
    frame_level = z_scores.mean(axis=1)  # (N * frames,)
    window_level = frame_level.reshape(windows, frames).mean(axis=1)

    by_subject = []
    for code in np.unique(metadata.label):
        in_class = metadata.label == code
        source = f"subjects, in {metadata.classes[code]}"
        by_subject.append(one_way(modality, source, window_level[in_class], metadata.subject[in_class]))

    frame = np.tile(np.arange(frames), windows)
    by_frame = one_way(modality, "frames", frame_level, frame)
    by_frame.p_subjects = repeated_measures(frame_level, frame, metadata.subject.repeat(frames))

    by_class = one_way(modality, "classes", window_level, metadata.label)
    by_class.p_subjects = repeated_measures(window_level, metadata.label, metadata.subject)
    return [*by_subject, by_frame, by_class]
