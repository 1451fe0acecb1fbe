"""A submission ZIP or folder that has `fit`. It runs confined, in a fresh process for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data.metadata import natural_codes
from bench.models.base import Decoder, Feature, Layout, Predictor, RemotePredictor, Rows, Training
from bench.submission.task import task_of
from bench.submission.trainable import fit_and_stream


def unchanged(x: np.ndarray) -> np.ndarray:
    return x


@dataclass(eq=False)
class SubmissionPredictor(RemotePredictor):
    """The fitted model lives only in its own process, so fitting waits until the test sessions are known."""

    decoder: "SubmissionDecoder"
    training: Training

    def stream(self, sessions: Sequence[Rows]) -> list[np.ndarray]:
        """Each session's answers as (N, classes) rows of 0 and 1."""
        train, known, classes = self.training.train, self.training.train.metadata, self.training.classes
        info = {
            "subject_id": natural_codes(known.subject),
            "stream_id": known.stream,
            "record_id": known.recording,
            "context_id": natural_codes(known.context),
            "onset": known.onset,
        }
        answers = fit_and_stream(
            Path(self.decoder.path),
            task_of(self.training.layout["eeg"], classes),
            train.get("signal"),
            train.label,
            info,
            (session.get("signal") for session in sessions),
            seed=self.training.seed,
            trusted=self.decoder.trusted,
        )
        return [np.eye(classes)[labels] for labels in answers]


class SubmissionDecoder(Decoder, frozen=True):
    """A competition submission, trained by its own `fit`."""

    path: str
    sha256: str  # of its content
    trusted: bool = False  # run it even where it cannot be confined

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"signal": Feature(unchanged, "eeg")}

    def fit(self, training: Training) -> Predictor:
        return SubmissionPredictor(self, training)
