"""A submission ZIP or folder that has `fit`. It runs confined, in a fresh process for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data.metadata import natural_codes
from bench.models.base import Decoder, Feature, Layout, Predictor, RemotePredictor, Rows, Training
from bench.submission.task import Task
from bench.submission.trainable import TrainedSubmission, train_submission


def unchanged(x: np.ndarray) -> np.ndarray:
    return x


@dataclass(eq=False)
class SubmissionPredictor(RemotePredictor):
    """A trained submission. Its process ends when the predictor is dropped."""

    trained: TrainedSubmission
    classes: int

    def stream(self, sessions: Sequence[Rows]) -> list[np.ndarray]:
        """Each session's answers as (N, classes) rows of 0 and 1."""
        one_hot = np.eye(self.classes)
        return [one_hot[self.trained.model.stream(session.get("signal"))] for session in sessions]


class SubmissionDecoder(Decoder, frozen=True):
    """A competition submission, trained by its own `fit`."""

    path: str
    sha256: str  # of its content
    trusted: bool = False  # run it even where it cannot be confined

    @property
    def brings_weights(self) -> bool:
        return True

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"signal": Feature(unchanged, "eeg")}

    def fit(self, training: Training) -> Predictor:
        train = training.train
        metadata = train.metadata
        info = {
            "subject_id": natural_codes(metadata.subject),
            "stream_id": metadata.stream,
            "record_id": metadata.recording,
            "context_id": natural_codes(metadata.context),
            "onset": metadata.onset,
        }
        trained = train_submission(
            Path(self.path),
            Task.of(training.layout, training.classes),
            train.get("signal"),
            train.label,
            info,
            seed=training.seed,
            trusted=self.trusted,
        )
        return SubmissionPredictor(trained, training.classes)
