"""EEGNet (Lawhern et al. 2018)."""

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.models.base import Feature, Layout, Predictor, Rows, Training
from bench.models.features.signal import clipped
from bench.models.neural.decoder import NetworkDecoder
from bench.models.solvers.alignment import broadband_covariance, training_whiteners

_FEWEST_SAMPLES = 27  # what survives pooling by 4 and by 8


def _aligned(rows: Rows, seed: int) -> Rows:
    if not len(rows):
        return rows
    signal = rows.get("signal")
    covariances = np.concatenate([broadband_covariance(signal[block]) for block in rows.blocks()])
    whiteners = training_whiteners(covariances, rows.sessions(), seed)
    for block in rows.blocks():
        signal[block] = whiteners[block] @ signal[block]
    return rows.with_features({"signal": signal})


class EEGNet(NetworkDecoder, frozen=True):
    """The compact convolutional network on raw EEG; its weights load into braindecode's."""

    batch_size: int = Field(64, ge=2)
    dropout: float = Field(0.25, ge=0, lt=1)
    # braindecode's 0.01 takes hundreds of steps to settle, longer than early stopping waits on small data.
    momentum: float = Field(0.1, gt=0, le=1)
    align: bool = False  # causal Euclidean alignment to each session

    @property
    def stateful(self) -> bool:
        return self.align

    def features(self, layout: Layout) -> dict[str, Feature]:
        if layout["eeg"].samples < _FEWEST_SAMPLES:
            raise InputError(
                f"EEGNet needs {_FEWEST_SAMPLES} samples, not {layout['eeg'].samples}. Use longer windows."
            )
        return {"signal": Feature(clipped, "eeg")}

    def fit(self, training: Training) -> Predictor:
        from bench.models.neural.networks.eegnet import EEGNetPredictor, FastEEGNet
        from bench.models.neural.networks.training import fit_network

        train, validation = training.train, training.validation
        if self.align:
            train = _aligned(train, training.seed)
            validation = _aligned(validation, training.seed)
        eeg = training.layout["eeg"]
        shape = {"channels": len(eeg.channels), "samples": eeg.samples, "classes": training.classes}
        arguments = shape | self.model_dump(include={"dropout", "momentum"})
        network = fit_network(lambda: FastEEGNet(**arguments), train, validation, self, training)
        return EEGNetPredictor.of(network, arguments, self.align)
