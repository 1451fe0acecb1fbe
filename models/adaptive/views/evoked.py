"""Event-related potentials: the waveform of each channel in the first second after the event."""

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.scaling import channels_whitened
from bench.models.adaptive.views.linear import WHEN_LARGE, Screen, column_grid, linear_view
from bench.models.adaptive.views.view import View, zero_if_silent
from bench.models.base import Feature, TaskFacts
from bench.models.features.cosines import cosine_transform, cosines_below
from bench.models.features.signal import centred, shrunk
from bench.models.features.spd import inverse_root

_EVOKED_SECONDS = 1.0
_BASELINE_SECONDS = 0.2  # before the event, where the window has them
# Hz. The P300 lies in the first, the early waves reach into the others, and the blend weighs them.
_EVOKED_BANDS = ((0, 5), (0, 10), (10, 20))
_NOISE_HERTZ = 30  # the window's covariance is measured up to here
_EVOKED_SHRINKAGE = 0.05
# Longer windows are seldom cut for an evoked potential, so there the training data must show one clearly.
_LONGEST_EVOKED_WINDOW = 1.5  # seconds
_UNEXPECTED = Screen(z=3.0)


def evoked_waves(
    x: np.ndarray, channels: list[int], span: list[int], count: int, noise_count: int
) -> np.ndarray:
    """(B, 2 × count × C) slowest cosines: over the window's amplitude, and whitened by its covariance.

    The first serves where the noise is as in training, the second where it is not. The reference stays as it
    is, since a P300 is much the same on all of a small montage.
    """
    x = centred(x[:, channels, span[0] : span[1]])
    cosines = cosine_transform(x)[..., 1 : 1 + noise_count]
    covariance = cosines @ cosines.mT / noise_count
    amplitude = np.sqrt(np.mean(cosines**2, axis=(1, 2), keepdims=True)) + 1e-100
    scaled = cosines[..., :count] / amplitude
    whitened = inverse_root(shrunk(covariance, _EVOKED_SHRINKAGE)) @ cosines[..., :count]
    return zero_if_silent(x, np.stack([scaled.mT, whitened.mT], axis=1))


def evoked_views(eeg: Geometry, channels: list[int], task: TaskFacts) -> dict[str, View]:
    event = max(-(task.window_start or 0.0), 0.0)  # seconds into the window
    first = round(max(event - _BASELINE_SECONDS, 0) * eeg.sfreq)
    end = min(round((event + _EVOKED_SECONDS) * eeg.sfreq), eeg.samples)

    def count_below(hertz: float) -> int:
        """Cosines, without the constant one."""
        return max(cosines_below(hertz, max(end - first, 0), eeg.sfreq) - 1, 0)

    count = count_below(_EVOKED_BANDS[-1][1])
    if count == 0:
        return {}
    grids = []
    for version in column_grid(2 * count, len(channels)).reshape(2, count, -1):
        grids += [version[count_below(low) : count_below(high)] for low, high in _EVOKED_BANDS]
    counts = {"count": count, "noise_count": count_below(_NOISE_HERTZ)}
    feature = Feature(evoked_waves, "eeg", {"channels": channels, "span": [first, end], **counts})
    is_expected = task.paradigm == "erp" or eeg.seconds <= _LONGEST_EVOKED_WINDOW
    screen = WHEN_LARGE if is_expected else _UNEXPECTED
    return {"evoked": linear_view(feature, [grid for grid in grids if grid.size], channels_whitened, screen)}
