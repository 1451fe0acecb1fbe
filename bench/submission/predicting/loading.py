"""Runs a ZIP's code in this process, with the user's own rights."""

import ast
import copy
import sys
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bench.core.errors import InputError
from bench.submission.manifest import Manifest
from bench.submission.model_file import ENTRY
from bench.submission.predicting.clean_signal import StreamChannels
from bench.submission.predicting.unpacking import Unpacked, unpacked
from bench.submission.predicting.window_stream import WindowStream
from bench.submission.worker import KIT
from bench.submission.worker.ingestion import build_model

WindowsLike = np.ndarray | Mapping[str, np.ndarray]


class LoadedModel:
    """A packaged decoder, for a loop of your own.

    Its windows are prepared as its training windows were: (B, C, T), or (C, T) for one, with the channels
    of `layout` in order and EEG in microvolts. A hybrid decoder takes a dict of them by modality.

    Attributes:
        classes: Their names, in the order of the probabilities.
        layout: The channels, rate and length of the windows, by modality.
        manifest: All that the ZIP records.

    Examples:
        >>> _ = bench.package("csp", "simulated:subjects=3", out="csp.zip")
        >>> bench.load_model("csp.zip").classes
        ['task1', 'task2']
    """

    def __init__(self, package: Unpacked) -> None:
        self.manifest: Manifest = package.manifest
        self.classes = list(self.manifest.classes)
        self.layout = self.manifest.task.layout
        self._is_ours = package.is_ours
        self._fresh = _build(package)
        self._resources = ExitStack()
        self.reset()

    def reset(self) -> None:
        """Start a new session: forget whatever the decoder has adapted to."""
        self._session = copy.deepcopy(self._fresh)
        if hasattr(self._session, "reset_state"):
            self._session.reset_state()

    def predict(self, windows: WindowsLike) -> np.ndarray:
        """(B,) indices into `classes`, for the session's next windows.

        This and `predict_proba` each advance the session, so call one of them for a window.
        """
        _, chosen = self.answer(windows)
        return chosen

    def predict_proba(self, windows: WindowsLike) -> np.ndarray:
        """(B, classes) probabilities of the session's next windows."""
        probability, _ = self.answer(windows)
        return probability

    def answer(self, windows: WindowsLike) -> tuple[np.ndarray, np.ndarray]:
        """What `predict_proba` and `predict` give, from one call. One (C, T) window gives no B axis."""
        signals = self._checked(windows)
        if all(signal.ndim == 2 for signal in signals.values()):
            probability, chosen = self.answer({name: signal[np.newaxis] for name, signal in signals.items()})
            return probability[0], chosen[0]
        if not self._is_ours:
            return self._ask_submission(signals["eeg"])
        is_hybrid = len(signals) > 1
        given = signals if is_hybrid else signals[self.manifest.task.modality]
        probability = self._session.predict_proba(given)
        return probability, self._session.chosen_classes

    def follow(
        self, channels: Sequence[str], sfreq: float, step: float | None = None, **options: Any
    ) -> "Follower":
        """Start a session on a raw signal with these channels, to be answered every `step` seconds.

        The ZIP's preprocessing is applied. `options` are those of `bench.predict`, such as `rename`.
        """
        self.reset()
        stream = StreamChannels("The signal", sfreq, list(channels))
        given = options if step is None else options | {"step": step}
        return Follower(self, WindowStream(self.manifest, [stream], given), len(channels))

    def _ask_submission(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One window at a time and as a tensor, as the competition's evaluator gives them."""
        import torch

        answers = [self._session.predict(torch.tensor(window[np.newaxis])) for window in windows]
        chosen = np.array([int(torch.as_tensor(answer).item()) for answer in answers])
        return np.eye(len(self.classes))[chosen], chosen

    def _checked(self, windows: WindowsLike) -> dict[str, np.ndarray]:
        given = windows if isinstance(windows, Mapping) else {str(self.manifest.task.modality): windows}
        signals = {}
        for modality, geometry in self.layout.items():
            if modality not in given:
                raise InputError(
                    f"This model reads {' and '.join(self.layout)}. Give a dict with those keys."
                )
            signal = np.asarray(given[modality], np.float32)
            shape = (len(geometry.channels), geometry.samples)
            if signal.ndim > 3 or signal.shape[-2:] != shape or not signal.size:
                raise InputError(
                    f"This model reads {modality} windows of {shape[0]} channels x {shape[1]} samples at "
                    f"{geometry.sfreq:g} Hz, but was given shape {signal.shape}."
                )
            signals[modality] = signal
        return signals


class TimedAnswer(NamedTuple):
    onset: float  # of its window, in seconds from the first sample
    predicted: str
    probability: np.ndarray


class Follower:
    """A model that follows a raw signal. Any cutting of the signal into chunks gives the same answers.

    Examples:
        >>> _ = bench.package("csp", "simulated:subjects=3", out="csp.zip")
        >>> model = bench.load_model("csp.zip")
        >>> follower = model.follow(model.layout["eeg"].channels, sfreq=120, step=1)
        >>> five_seconds = np.random.default_rng(0).normal(0, 10, (16, 600))
        >>> [float(answer.onset) for answer in follower.push(five_seconds)]
        [0.0, 1.0]
    """

    def __init__(self, model: LoadedModel, stream: WindowStream, channel_count: int) -> None:
        self._model = model
        self._stream = stream
        self._channel_count = channel_count

    def push(self, chunk: np.ndarray) -> list[TimedAnswer]:
        """The answers that the next (C, T) samples, in µV or µmol/L, complete. A lost sample is NaN."""
        chunk = np.asarray(chunk)
        if chunk.ndim != 2 or len(chunk) != self._channel_count:
            raise InputError(f"A chunk is {self._channel_count} channels x samples, not {chunk.shape}.")
        if chunk.size:
            self._stream.push(0, chunk)
        return self._answers()

    def finish(self) -> list[TimedAnswer]:
        """The answers that were waiting for the resampling filter when the signal ended."""
        self._stream.finish()
        return self._answers()

    def _answers(self) -> list[TimedAnswer]:
        answers = []
        for window in self._stream.windows():
            probability, chosen = self._model.answer(window.signals)
            answers.append(TimedAnswer(window.onset, self._model.classes[int(chosen)], probability))
        return answers


def load_from(path: str | Path) -> LoadedModel:
    with ExitStack() as resources:
        package = resources.enter_context(unpacked(path))
        for finding in package.findings:
            warnings.warn(finding.sentence, stacklevel=3)
        model = LoadedModel(package)
        model._resources = resources.pop_all()  # a submission may read its folder at any time
    return model


def _build(package: Unpacked) -> Any:
    meta = package.manifest.task.meta("cpu") | {"submission_dir": package.folder}
    try:
        if package.is_ours:
            module = _run_without_solver(package.folder / ENTRY)
            return module.PackagedDecoder(meta, vars(module))
        with _kit_importable():
            return build_model(package.folder / ENTRY, package.folder / f".{uuid.uuid4().hex}", meta)
    except Exception as error:
        raise InputError(f"{package.path} cannot be loaded: {type(error).__name__}: {error}") from error


def _run_without_solver(path: Path) -> ModuleType:
    """In our own ZIPs only the Solver uses the competition's kit, which would import torch."""
    tree = ast.parse(path.read_bytes())
    tree.body = [statement for statement in tree.body if not _is_for_the_server(statement)]
    module = ModuleType(f"_packaged_{uuid.uuid4().hex}")
    sys.modules[module.__name__] = module  # where dataclasses look for the module of a class
    exec(compile(tree, path, "exec"), vars(module))
    return module


def _is_for_the_server(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return (statement.module or "").startswith("benchmark_utils.")
    return isinstance(statement, ast.ClassDef) and statement.name == "Solver"


@contextmanager
def _kit_importable() -> Iterator[None]:
    """Our copy of the competition's kit, unless the real one is there."""
    sys.path.append(str(KIT))
    try:
        yield
    finally:
        sys.path.remove(str(KIT))
