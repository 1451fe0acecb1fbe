"""What the decoders around users' estimators and modules have in common."""

import re
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from bench.data.windows import MODALITIES
from bench.models.adapters.batching import QuickPredictor, pipeline_steps
from bench.models.base import Decoder, Feature, Layout, Predictor
from bench.models.features.signal import filled


def finite_windows(x: np.ndarray) -> np.ndarray:
    return filled(x).astype(np.float32)


class Wrapper(Decoder, frozen=True):
    """The model reads (B, C, T) windows of one modality: EEG, unless only fNIRS is there or asked for."""

    arguments: dict[str, Any] = {}  # what was set of the function that makes the model

    modalities = MODALITIES
    _make: Callable[[], Any] = PrivateAttr()

    @property
    def brings_weights(self) -> bool:
        return "pretrained" in self.arguments

    def around(self, make: Callable[[], Any]) -> Self:
        self._make = make
        return self

    def untrained(self) -> Any:
        """A new model, as the user defined it."""
        return self._make()

    def quick_predictor(self, predictor: Predictor) -> QuickPredictor | None:
        """A quicker way to the answers that the fitted model gives a stream, if there is one."""
        return None

    def step_names(self) -> list[str]:
        """The class of the model, or of each step of a pipeline."""
        return [type(step).__name__ for step in pipeline_steps(self._make())]

    def described(self) -> dict[str, Any]:
        model = self._make()
        # An estimator's text lists its steps and settings; a network's would fill a page.
        text = " ".join(repr(model).split()) if hasattr(model, "get_params") else type(model).__name__
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)  # a function's address differs in every process
        return {"model": text} | {key: value for key, value in super().described().items() if value != {}}

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"signal": Feature(finite_windows, next(iter(layout)))}
