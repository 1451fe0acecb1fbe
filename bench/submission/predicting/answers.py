"""A model's answers as they come: checked, kept compactly, and written as rows of a CSV file."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np

from bench.core.errors import InputError
from bench.core.threads import one_thread_each
from bench.results.spreadsheet import csv_text
from bench.sandbox.errors import ProgramError
from bench.submission.model import ConfinedModel
from bench.submission.predicting.loading import LoadedModel
from bench.submission.predicting.unpacking import Unpacked
from bench.submission.sandbox import open_confined

_FIRST_COLUMNS = ("onset", "predicted")


class Answerer(Protocol):
    """A model in this process or in a confined one. It answers a batch as it would a stream."""

    def reset(self) -> None: ...

    def answer(self, windows: Mapping[str, np.ndarray], /) -> tuple[np.ndarray, np.ndarray]: ...


class _ConfinedSubmission:
    """A submission is asked as a run asks it: by `predict`, for one window at a time."""

    def __init__(self, model: ConfinedModel) -> None:
        self._model = model

    def reset(self) -> None:
        self._model.reset()

    def answer(self, windows: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        chosen = np.array([self._model.predict(window) for window in windows["eeg"]])
        return np.eye(self._model.task.n_classes)[chosen], chosen


@contextmanager
def opened_model(package: Unpacked, trusted: bool) -> Iterator[Answerer]:
    if trusted:
        model = LoadedModel(package)
        with one_thread_each():  # as in a run and in confinement, since the thread count changes rounding
            yield model
        return
    try:
        with open_confined(package.folder, package.manifest.task) as confined:
            confined.reset()
            yield confined if package.is_ours else _ConfinedSubmission(confined)
    except ProgramError as error:
        raise InputError(f"{package.path} failed. {error}") from error


class ModelFailed(InputError):
    """The model raised an exception, or gave something other than probabilities."""


def checked_answers(
    model: Answerer, windows: Mapping[str, np.ndarray], classes: int
) -> list[tuple[np.ndarray, int]]:
    """The (classes,) probabilities and the class of each of the session's next (B, C, T) windows."""
    try:
        probabilities, chosen = model.answer(windows)
    except ProgramError as error:
        raise ModelFailed(f"The model failed. {error}") from error
    except Exception as error:
        raise ModelFailed(f"The model failed. It raised {type(error).__name__}: {error}") from error
    answers = list(zip(probabilities, map(int, chosen), strict=True))
    for probability, label in answers:
        if probability.shape != (classes,) or not np.isfinite(probability).all() or not 0 <= label < classes:
            raise ModelFailed(
                f"The model failed. It answered {probability[:8]}, where {classes} probabilities are due."
            )
    return answers


class AnswerLog:
    """Writes each row whole, and keeps eight bytes for each of its numbers."""

    def __init__(self, file: IO[str] | None, classes: Sequence[str], id_names: Sequence[str] = ()) -> None:
        self.classes = list(classes)
        self.runs: dict[tuple[str, ...], int] = {}  # the number of answers in each, by its ids
        self.labels: list[str] = []
        self._file = file
        self._id_count = len(id_names)
        self._numbers = array("d")
        self._write([*_FIRST_COLUMNS, *(f"p_{name}" for name in classes), "label", *id_names])

    def add(
        self, onset: float, chosen: int, probability: np.ndarray, label: str, ids: tuple[str, ...] = ()
    ) -> None:
        onset = round(onset, 6)
        self._write([onset, self.classes[chosen], *probability.tolist(), label, *ids[: self._id_count]])
        self._numbers.extend([onset, chosen, *probability.tolist()])
        self.labels.append(label)
        self.runs[ids] = self.runs.get(ids, 0) + 1

    def table(self) -> np.ndarray:
        """A row for each answer: its onset, its class, and each class's probability."""
        return np.array(self._numbers).reshape(-1, len(_FIRST_COLUMNS) + len(self.classes))

    def _write(self, row: Sequence[Any]) -> None:
        if self._file is not None:
            self._file.write(csv_text([row]))
            self._file.flush()


def is_our_csv(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(32).startswith(",".join([*_FIRST_COLUMNS, "p_"]).encode())
