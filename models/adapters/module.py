"""Any torch module from (B, C, T) windows to (B, classes) logits, trained by the common loop."""

import numpy as np

from bench.models.adapters.estimator import seed_everything
from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Feature, Layout, Predictor, Training
from bench.models.features.signal import clipped
from bench.models.neural.decoder import NetworkDecoder


class ModuleDecoder(Wrapper, NetworkDecoder, frozen=True):
    """A user's torch module."""

    standardise: bool = True  # divide by the training windows' deviation; if not, EEG is in microvolts

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"signal": Feature(clipped, "eeg")} if "eeg" in layout else super().features(layout)

    def fit(self, training: Training) -> Predictor:
        from bench.models.neural.networks.foreign import ForeignNetwork, ForeignPredictor
        from bench.models.neural.networks.training import fit_network

        train = training.train
        squares = sum(
            np.square(train.get("signal", block), dtype=float).mean(axis=(1, 2)).sum()
            for block in train.blocks()
        )
        scale = float(np.sqrt(squares / len(train))) if self.standardise and squares else 1.0

        def build() -> ForeignNetwork:
            seed_everything(training.seed)
            return ForeignNetwork(self._make(), scale)

        return ForeignPredictor(
            fit_network(build, train, training.validation, self, training), training.device
        )
