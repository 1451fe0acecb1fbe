"""A session's offset in a classifier's scores, inferred without labels.

A window of class k scores `separation` × e_k + offset + noise. The mean score alone cannot tell an offset
from an excess of one class, and subtracting it ruins a long block. So each of many class mixes is taken in
turn: it implies an offset, and is weighed by how usual that offset is and how well the scores then fall
into classes. Only the set of recent scores counts, never their order, and the final answer gives every
class the same prior.
"""

from dataclasses import dataclass

import numpy as np

from bench.models.base import balanced_weights
from bench.models.solvers.linear import softmax

# Kinds of session: its separation and noise, relative to those of training, and its prior probability.
_SESSION_KINDS = np.array(
    [
        (0.3, 0.45, 0.04),
        (0.3, 0.9, 0.06),
        (0.6, 0.6, 0.08),
        (0.6, 1.0, 0.12),
        (1.0, 0.6, 0.15),
        (1.0, 0.85, 0.2),
        (1.0, 1.2, 0.15),
        (1.5, 0.85, 0.12),
        (1.5, 1.6, 0.08),
    ]
)
# The same as (kinds, 1, 1) columns, which broadcast over class mixes and classes.
_KIND_SEPARATION, _KIND_NOISE, _KIND_PRIOR = _SESSION_KINDS.T[:, :, None, None]
_OFFSET_FREEDOM = 4  # of Student's t: a new cap or a dead channel moves scores further than training showed
# Scores are neither independent nor Gaussian, so their shape never counts for more than this many windows.
_MOST_EVIDENCE = 24
# Windows after which training's mix is as likely as all others together. A short stretch is often one block.
_USUAL_AFTER = 16
_TWO_CLASS_MIXES = 16
_DRAWN_MIXES = 24  # roughly, for more classes; each is also mirrored
_REDUNDANCY = (2.0, 8.0)  # bounds on the number of windows that are worth one independent window
_LEAST_SEPARATION = 0.1  # so that a classifier that did worse than chance is not turned round
_MOST_SEPARATION = 10.0  # more would tell nothing new, and densities would underflow
_LEAST_SHARE = 0.005  # of a mix that is spread evenly, so that no class is ever impossible
# Separation is measured within sessions, but for a remainder that serves where each holds a single class.
_CENTRING_OF_CONTRASTS = 0.95
_OUTLIER = 4.0  # noise deviations, beyond the distance between classes


@dataclass(eq=False)
class OffsetModel:
    """Scores are (K,) vectors that sum to zero, in units of the noise's standard deviation."""

    separation: float
    offset_scale: float  # squared, of the t distribution of sessions' offsets
    redundancy: float  # neighbouring windows share noise, so their mean is this many times as variable
    mixes: np.ndarray  # (H, K) class proportions; the first is that of the training data

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """(K,) for the last of a session's (N, K) scores."""
        newest = scores[-1]
        scores = self._inliers(scores)
        count, classes = scores.shape
        mean = scores.mean(axis=0)
        separation = self.separation * _KIND_SEPARATION
        offsets = mean - separation * (self.mixes - 1 / classes)  # (kinds, H, K)
        squared_offset = np.sum(offsets**2, axis=-1)

        # The log posterior of each kind and mix: how well scores fit, and how usual the implied offset is.
        log_posterior = self._log_likelihoods(scores - mean) / (1 + count / _MOST_EVIDENCE)
        log_posterior += np.log(_KIND_PRIOR[:, 0])
        surprise = np.log1p(squared_offset / (_OFFSET_FREEDOM * (self.offset_scale + 1 / count)))
        log_posterior -= (_OFFSET_FREEDOM + classes - 1) / 2 * surprise
        log_posterior[:, 0] += np.log(count / _USUAL_AFTER * (len(self.mixes) - 1))

        # The mean of a few windows is noisy, so the offset is shrunk toward zero.
        variance = (_OFFSET_FREEDOM * self.offset_scale + squared_offset) / (_OFFSET_FREEDOM + classes - 1)
        offsets *= (variance / (variance + self.redundancy / count))[..., None]
        answers = softmax(separation * (newest - offsets)).reshape(-1, classes)
        return softmax(log_posterior.ravel()) @ answers

    def _inliers(self, scores: np.ndarray) -> np.ndarray:
        distance = np.abs(scores - np.median(scores, axis=0)).max(axis=1)
        limit = max(self.separation + _OUTLIER, _OUTLIER * np.median(distance))
        return scores[distance <= limit]

    def _log_likelihoods(self, deviations: np.ndarray) -> np.ndarray:
        """(kinds, H), given the (N, K) deviations of scores from their mean.

        About the mean, class k lies at separation × (e_k - mix). Its density splits into a factor of the
        window and a factor of the mix, so that one product sums over classes for every pair of them.
        """
        count, classes = deviations.shape
        separation = self.separation * _KIND_SEPARATION
        variance = _KIND_NOISE**2
        window_terms = separation * deviations / variance  # (kinds, N, K)
        squared_distance = np.sum((np.eye(classes) - self.mixes[:, None]) ** 2, axis=2)
        mix_terms = np.log(self.mixes) - separation**2 * squared_distance / (2 * variance)  # (kinds, H, K)

        # The largest terms are set aside, so that no exponential overflows.
        window_peak = window_terms.max(axis=2, keepdims=True)
        mix_peak = mix_terms.max(axis=2, keepdims=True)
        window_factors = np.exp(window_terms - window_peak)
        mix_factors = np.exp(mix_terms - mix_peak)
        # One kind at a time: fresh memory for all of them at once costs more than the arithmetic.
        sums = [
            _summed_logarithms(windows @ mixes.T)
            for windows, mixes in zip(window_factors, mix_factors, strict=True)
        ]
        common = window_peak.sum(axis=1, keepdims=True) - np.sum(deviations**2) / (2 * variance)
        common -= (count - 1) * (classes - 1) * np.log(variance) / 2
        return np.array(sums) + count * mix_peak[..., 0] + common[:, 0]


def _summed_logarithms(density: np.ndarray) -> np.ndarray:
    density += 1e-300
    return np.log(density, out=density).sum(axis=0)


def class_mixes(usual: np.ndarray) -> np.ndarray:
    """(H, K) proportions: the `usual` ones, then others from even to nearly pure, which favour no class."""
    classes = len(usual)
    if classes == 2:  # quantiles of Jeffreys's prior
        quantiles = (np.arange(_TWO_CLASS_MIXES) + 0.5) / _TWO_CLASS_MIXES
        first = np.sin(np.pi / 2 * quantiles) ** 2
        uneven = np.column_stack([first, 1 - first])
    else:
        count = max(_DRAWN_MIXES // classes, 1)  # each draw serves once for every rotation of the classes
        draws = np.random.default_rng(0).dirichlet(np.full(classes, 0.5), count)
        draws = np.vstack([draws, draws[:, ::-1]])
        uneven = np.vstack([np.roll(draws, shift, axis=1) for shift in range(classes)])
    pure = np.tile(np.eye(classes), (len(uneven) // classes // 2, 1))  # a third of the prior
    uneven = np.vstack([uneven, pure])
    return (1 - _LEAST_SHARE) * np.vstack([usual, uneven]) + _LEAST_SHARE / classes


def fit_offset_model(
    scores: np.ndarray, label: np.ndarray, sessions: list[np.ndarray]
) -> tuple[OffsetModel, float]:
    """The model of (N, K) held-out scores, and the noise deviation that they must be divided by."""
    classes = scores.shape[1]
    ideal = np.eye(classes)[label] - 1 / classes
    weight = balanced_weights(label)
    contrast = less_session_means(ideal, sessions, _CENTRING_OF_CONTRASTS, weight) * weight[:, None]
    separation = np.vdot(contrast, scores) / np.vdot(contrast, ideal)
    residual = scores - separation * ideal
    within = less_session_means(residual, sessions, 1.0, np.ones(len(label)))
    freedom = (len(scores) - len(sessions)) * (classes - 1)
    # One more observation, of the scores' whole spread, keeps the noise positive in the smallest data.
    noise = np.sqrt((np.sum(within**2) + np.mean(scores**2) + 1e-12) / (freedom + 1))
    noise = max(noise, separation / _MOST_SEPARATION)
    correlation = np.vdot(within[1:], within[:-1]) / (noise**2 * (freedom + 1))  # of neighbours
    redundancy = float(np.clip((1 + correlation) / (1 - correlation), *_REDUNDANCY))
    scale = _offset_scale(residual / noise, sessions, redundancy)
    usual = np.bincount(label, minlength=classes) / len(label)
    relative_separation = max(float(separation / noise), _LEAST_SEPARATION)
    return OffsetModel(relative_separation, scale, redundancy, class_mixes(usual)), float(noise)


def _offset_scale(residual: np.ndarray, sessions: list[np.ndarray], redundancy: float) -> float:
    """The squared scale of sessions' mean residuals, beyond what the noise of a mean explains."""
    excess = sum(
        np.sum(residual[session].mean(axis=0) ** 2) / (residual.shape[1] - 1) - redundancy / len(session)
        for session in sessions
    )
    # One more session, with an offset as large as the noise, stands in for those that few data do not show.
    variance = (max(excess, 0) + 1) / (len(sessions) + 1)
    return float(variance * (1 - 2 / _OFFSET_FREEDOM))


def less_session_means(
    x: np.ndarray, sessions: list[np.ndarray], share: float, weight: np.ndarray
) -> np.ndarray:
    """(N, ...) values less a share of their session's mean."""
    x = x.copy()
    for session in sessions:
        shares = (share * weight[session] / weight[session].sum()).astype(x.dtype)
        x[session] -= np.tensordot(shares, x[session], 1)
    return x
