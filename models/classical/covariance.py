"""What the decoders of one band's covariance have in common."""

from pydantic import Field

from bench.models.base import Decoder, Feature, Layout
from bench.models.features.signal import band_covariance, usable_band


class CovarianceDecoder(Decoder, frozen=True):
    low: float = Field(8.0, gt=0)  # Hz
    high: float = Field(30.0, gt=0)

    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        eeg = layout["eeg"]
        options = {"sfreq": eeg.sfreq, "band": usable_band(eeg, self.low, self.high)}
        return {"covariance": Feature(band_covariance, "eeg", options)}
