"""What decoders that are networks have in common. Torch is imported only when one is fitted."""

from typing import Any, Literal

from pydantic import Field

from bench.data.windows import MODALITIES
from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training
from bench.models.features.frame_inputs import frame_features, frame_statistics, standardised_frames


class NetworkDecoder(Decoder, frozen=True):
    """The defaults are those of the EPECT paper's Table 4."""

    epochs: int = Field(50, ge=1)  # at most
    patience: int = Field(10, ge=0)  # epochs without a lower validation loss; 0 turns early stopping off
    learning_rate: float = Field(1e-3, gt=0)
    batch_size: int = Field(32, ge=2)
    weight_decay: float = Field(0, ge=0)  # decoupled, as in AdamW
    schedule: Literal["constant", "cosine"] = "constant"  # cosine takes the rate towards 0 over `epochs`
    tuning_epochs: int = Field(20, ge=1)  # over a new person's calibration trials, under few-shot

    grid = {"learning_rate": (1e-3, 3e-4)}
    stops_early = True

    def calibrate(self, predictor: Predictor, training: Training, trials: Rows) -> Predictor:
        from bench.models.neural.networks.fine_tuning import fine_tuned

        return fine_tuned(predictor, trials, self, training)


class FrameNetworkDecoder(NetworkDecoder, frozen=True):
    """A network on standardised frame features."""

    width: int = Field(128, ge=2)
    dropout: float = Field(0.3, ge=0, lt=1)

    modalities = MODALITIES

    def predictor_type(self) -> Any:
        """The `FramePredictor` subclass that names the network."""
        raise NotImplementedError

    def architecture(self) -> dict[str, Any]:
        """The network's arguments, apart from `inputs` and `classes`."""
        return self.model_dump(exclude=set(NetworkDecoder.model_fields))

    def features(self, layout: Layout) -> dict[str, Feature]:
        return frame_features(layout)

    def fit(self, training: Training) -> Predictor:
        from bench.models.neural.networks.training import fit_network

        mean, scale = frame_statistics(training.train)

        def standardised(rows: Rows) -> Rows:
            if len(rows) == 0:
                return rows
            return rows.with_features({"x": standardised_frames(rows.take(slice(None)), mean, scale)})

        train = standardised(training.train)
        validation = standardised(training.validation)
        arguments = {"inputs": len(mean), "classes": training.classes, **self.architecture()}
        predictor = self.predictor_type()
        network = fit_network(lambda: predictor.network_type(**arguments), train, validation, self, training)
        return predictor.of(network, arguments, mean, scale)
