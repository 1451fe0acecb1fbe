"""What the decoders around users' estimators and modules have in common."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from bench.data.windows import MODALITIES
from bench.models.base import Decoder, Feature, Layout
from bench.models.features.signal import filled


def finite_windows(x: np.ndarray) -> np.ndarray:
    return filled(x).astype(np.float32)


class Wrapper(Decoder, frozen=True):
    """The model reads (B, C, T) windows of one modality: EEG, unless only fNIRS is there or asked for."""

    arguments: dict[str, Any] = {}  # what was set of the function that makes the model

    modalities = MODALITIES
    _make: Callable[[], Any] = PrivateAttr()

    def around(self, make: Callable[[], Any]) -> Self:
        self._make = make
        return self

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"signal": Feature(finite_windows, next(iter(layout)))}
