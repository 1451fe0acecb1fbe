"""What MNE's Raw and Epochs objects are asked in several places."""

from typing import Any

import numpy as np


def is_epoched(signal: Any) -> bool:
    return hasattr(signal, "drop_log")  # not `event_id`, which a continuous EGI recording has too


def kinds_of(signal: Any) -> dict[str, str]:
    """MNE's type of each channel, by name."""
    return dict(zip(signal.ch_names, signal.get_channel_types(), strict=True))


def loaded_samples(signal: Any) -> np.ndarray:
    """The loaded samples themselves, as (epochs, C, T). MNE's public accessors would copy them.

    A continuous recording counts as one epoch.
    """
    if is_epoched(signal):
        return signal._data
    return signal._data[np.newaxis]
