"""Whether a control is above chance on these windows.

A decoder's interval asks what holds for new people. Here the question is what this data's scores rest on,
and eyes that give away the labels of three subjects in ten matter. So the unit of evidence is the block of
consecutive windows with one label, wherever the classes take turns, and otherwise the session.
"""

import numpy as np
from scipy.special import stdtrit

from bench.data.metadata import Metadata
from bench.stats.predictions import Predictions

_CONFIDENCE = 0.999  # one-sided; strict, because three controls are tried on every run
_REFITTING = 2  # factor on the variance, since folds share training data (docs/statistics.md)
_LEAST_BLOCKS_PER_SESSION = 6  # fewer, longer blocks share their session's drift, and are not independent


def is_above_chance(predictions: Predictions, metadata: Metadata) -> bool:
    order = np.lexsort((metadata.onset[predictions.row], metadata.recording[predictions.row]))
    label, predicted = predictions.label[order], predictions.predicted[order]
    unit = _units(label, metadata.stream[predictions.row[order]])
    units = int(unit.max()) + 1
    if units < 2:
        return False

    counts = np.bincount(label, minlength=len(predictions.classes))
    weight = 1 / (np.count_nonzero(counts) * counts[label])  # every class weighs the same
    answer_shares = np.bincount(predicted, weight, minlength=len(counts))
    by_luck = answer_shares[label]  # the chance of a hit, were the answers blind to the labels
    gain = (predicted == label) - by_luck
    lead = weight @ gain

    between_units = np.sum(np.bincount(unit, weight * (gain - lead)) ** 2) * units / (units - 1)
    counting = np.sum(weight**2 * by_luck * (1 - by_luck))
    standard_error = np.sqrt(_REFITTING * max(between_units, counting))
    return bool(lead > stdtrit(units - 1, _CONFIDENCE) * standard_error)


def _units(label: np.ndarray, session: np.ndarray) -> np.ndarray:
    """A code from 0 for the unit of each window, given in time order."""
    starts_session = np.diff(session, prepend=-1) != 0
    starts_block = starts_session | (np.diff(label, prepend=-1) != 0)
    if starts_block.sum() >= _LEAST_BLOCKS_PER_SESSION * starts_session.sum():
        return np.cumsum(starts_block) - 1
    return np.cumsum(starts_session) - 1
