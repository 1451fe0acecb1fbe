"""The paired tests that papers usually report. They ignore shared training data, so p is often too small.

They are SciPy's `ttest_rel` and `wilcoxon`, whose import would slow a repeated run by half.
"""

import numpy as np
from scipy.special import ndtr, stdtr

_DECIMALS = 12  # differences that agree this far are tied
# SciPy's limits for the exact distribution: without any ties or zeros, and with them.
_MOST_EXACT = 50
_MOST_EXACT_WITH_TIES = 13


def paired_t_p(differences: np.ndarray) -> float | None:
    """Two-sided; None if the differences do not vary."""
    if np.ptp(differences.round(_DECIMALS)) == 0:
        return None
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error))


def wilcoxon_p(differences: np.ndarray) -> float | None:
    """Two-sided signed-rank test, which leaves zeros out; None for one subject, or if all are zero."""
    rounded = differences.round(_DECIMALS)
    nonzero = rounded[rounded != 0]
    if len(differences) < 2 or len(nonzero) == 0:
        return None
    sizes, of_size, counts = np.unique(np.abs(nonzero), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(counts) - counts + 1)[of_size]  # whole, though a tie's rank may be half
    smaller_sum = min(doubled_ranks[nonzero > 0].sum(), doubled_ranks[nonzero < 0].sum())

    all_distinct = len(sizes) == len(differences)
    if len(differences) <= (_MOST_EXACT if all_distinct else _MOST_EXACT_WITH_TIES):
        tail = _sum_probabilities(doubled_ranks)[: smaller_sum + 1].sum()
    else:
        deviation = np.sqrt(np.sum(doubled_ranks**2)) / 2
        tail = ndtr((smaller_sum - doubled_ranks.sum() / 2) / deviation)
    return float(min(2 * tail, 1))


def _sum_probabilities(ranks: np.ndarray) -> np.ndarray:
    """The probability of each sum 0, 1, ..., if a fair coin decides whether each rank counts."""
    probabilities = np.zeros(ranks.sum() + 1)
    probabilities[0] = 1
    for rank in ranks:
        probabilities = (probabilities + np.roll(probabilities, rank)) / 2
    return probabilities
