"""The simpler networks of EPECT's study, on its frame features and in its training loop."""

from typing import Any, ClassVar

from bench.models.neural.decoder import FrameNetworkDecoder


class BaselineDecoder(FrameNetworkDecoder, frozen=True):
    parts: ClassVar[dict[str, bool]]

    def architecture(self) -> dict[str, Any]:
        return super().architecture() | self.parts

    def predictor_type(self) -> Any:
        from bench.models.neural.networks.baselines import BaselinePredictor

        return BaselinePredictor


class CNN(BaselineDecoder, frozen=True):
    """Frame features through EPECT's three convolutions, averaged over frames."""

    parts = {"convolution": True, "recurrent": False}


class LSTM(BaselineDecoder, frozen=True):
    """Frame features through one LSTM layer, classified by its last state."""

    parts = {"convolution": False, "recurrent": True}


class CNNLSTM(BaselineDecoder, frozen=True):
    """Frame features through EPECT's three convolutions, then one LSTM layer."""

    parts = {"convolution": True, "recurrent": True}
