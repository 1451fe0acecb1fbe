"""Any torch module from (B, C, T) windows to (B, classes) logits, trained by the common loop."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.models.adapters.batching import QuickPredictor, checked_batch
from bench.models.adapters.estimator import seed_everything
from bench.models.adapters.inspection import is_library_code
from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Feature, Layout, Predictor, Rows, Training
from bench.models.features.signal import clipped
from bench.models.neural.decoder import NetworkDecoder

_TRIAL_WINDOWS = 4  # on which quicker layers must give the network's own outputs and gradients


def _deviation(train: Rows) -> float:
    """The root mean square of the windows, or 1 if they are all flat."""
    total = 0.0
    for block in train.blocks():
        squares = np.square(train.get("signal", block), dtype=float)
        total += squares.mean(axis=(1, 2)).sum()
    if total == 0:
        return 1.0
    return float(np.sqrt(total / len(train)))


@dataclass(eq=False)
class _BatchedNetwork(QuickPredictor):
    plain: Any  # a `ForeignPredictor`

    def reset(self) -> None:
        self.plain.reset()

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        from scipy.special import softmax

        # Logits show a change that a probability near 0 or 1 would hide.
        logits = checked_batch(lambda x: self.plain.logits(x).numpy(), features["signal"])
        return softmax(logits.astype(float), axis=1)


class ModuleDecoder(Wrapper, NetworkDecoder, frozen=True):
    """A user's torch module."""

    standardise: bool = True  # divide by the training windows' deviation; if not, EEG is in microvolts

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"signal": Feature(clipped, "eeg")} if "eeg" in layout else super().features(layout)

    def fit(self, training: Training) -> Predictor:
        import torch

        from bench.models.neural.networks.foreign import ForeignNetwork, ForeignPredictor
        from bench.models.neural.networks.rewriting import quicker_layers
        from bench.models.neural.networks.training import fit_network

        train = training.train
        scale = _deviation(train) if self.standardise else 1.0
        with ExitStack() as while_training:

            def build() -> ForeignNetwork:
                seed_everything(training.seed)
                network = ForeignNetwork(self._make(), scale)
                if training.device == "cpu":  # the only device on which the rewrites are known to gain
                    windows = torch.from_numpy(train.get("signal", slice(_TRIAL_WINDOWS)))
                    while_training.enter_context(quicker_layers(network, windows))
                return network

            trained = fit_network(build, train, training.validation, self, training)
        return ForeignPredictor(trained, training.device)

    def quick_predictor(self, predictor: Predictor) -> QuickPredictor | None:
        from bench.models.neural.networks.foreign import ForeignPredictor

        if isinstance(predictor, ForeignPredictor) and is_library_code(predictor.network.module):
            return _BatchedNetwork(predictor)
        return None
