"""From the windows that arrive to the arguments that a model takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Parts = dict[str, Any]  # an array or a tensor of (N, ...) windows for each modality
EEG_UNITS = {"uV": 1.0, "V": 1e-6}  # what one microvolt is in each


@dataclass(frozen=True)
class InputForm:
    """How a model wants its windows. The defaults are the competition's."""

    shapes: dict[str, list[int]]  # (channels, samples) by modality
    library: str = "torch"  # or numpy
    dtype: str = "float32"
    axes: str = "plain"  # a key of AXES, or "flat": (N, values), with all modalities in one row
    separate: bool = False  # a hybrid's modalities are two arguments, and not one dict
    device: str = "cpu"
    unit: str = "uV"  # of the EEG; a key of EEG_UNITS

    def arrays(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        """`windows` is (N, C, T), or for a hybrid (N, values): each modality flattened in turn.

        The result may share its memory.
        """
        rows = self._in_unit(windows.reshape(len(windows), -1))
        if self.axes == "flat":
            return {"all": np.ascontiguousarray(rows, self.dtype)}
        parts = {}
        start = 0
        for modality, (channels, samples) in self.shapes.items():
            stop = start + channels * samples
            part = rows[:, start:stop].reshape(len(rows), channels, samples)
            parts[modality] = np.ascontiguousarray(AXES[self.axes](part), self.dtype)
            start = stop
        return parts

    def _in_unit(self, rows: np.ndarray) -> np.ndarray:
        """The EEG, which comes first in a row, arrives in microvolts."""
        if self.unit == "uV" or "eeg" not in self.shapes:
            return rows
        channels, samples = self.shapes["eeg"]
        scaled = rows.astype(self.dtype)
        scaled[:, : channels * samples] *= EEG_UNITS[self.unit]
        return scaled

    def wrapped(self, arrays: dict[str, np.ndarray]) -> Parts:
        """The arrays in the model's library. On the CPU they share their memory."""
        if self.library == "numpy":
            return arrays
        import torch

        return {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}

    def arguments(self, parts: Parts, start: int, stop: int) -> tuple[Any, ...]:
        """The arguments of one call, as slices of `parts`."""
        slices = {name: part[start:stop] for name, part in parts.items()}
        if len(slices) == 1 or self.separate:
            return tuple(slices.values())
        return (slices,)

    def arguments_for(self, windows: np.ndarray) -> tuple[Any, ...]:
        """The arguments of one call that takes a copy of all of `windows`."""
        return self.arguments(self.wrapped(self.arrays(windows.copy())), 0, len(windows))


# From (N, C, T) to the axes that some families of networks take.
AXES = {
    "plain": lambda x: x,
    "image": lambda x: x[:, None],
    "one last axis": lambda x: x[..., None],
    "time first": lambda x: x.transpose(0, 2, 1),
}


def as_array(result: Any) -> np.ndarray:
    """A tensor, an array or a list as an array, without a copy where that is possible."""
    if hasattr(result, "detach"):
        return result.detach().cpu().numpy()
    return np.asarray(result)
