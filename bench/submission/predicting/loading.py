"""Runs a ZIP's code in this process, with the user's own rights."""

import ast
import copy
import sys
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.submission.manifest import STATE, Manifest
from bench.submission.model_file import ENTRY
from bench.submission.predicting.unpacking import Unpacked, unpacked
from bench.submission.worker import KIT
from bench.submission.worker.ingestion import build_model

WindowsLike = np.ndarray | Mapping[str, np.ndarray]


class LoadedModel:
    """A packaged decoder, for a loop of your own.

    Its windows are prepared as its training windows were: (B, C, T), or (C, T) for one, with the channels
    of `layout` in order and EEG in microvolts. A hybrid decoder takes a dict of them by modality.
    """

    def __init__(self, package: Unpacked) -> None:
        self.manifest: Manifest = package.manifest
        self.classes = list(self.manifest.classes)
        self.layout = self.manifest.task.layout
        self._is_ours = (
            package.folder / STATE
        ).is_file()  # or else a submission that was trained by its `fit`
        self._fresh = _build(package, self._is_ours)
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
        probability = self._session.predict_proba(
            signals if len(signals) > 1 else next(iter(signals.values()))
        )
        return probability, self._session.chosen_classes

    def _ask_submission(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One window at a time and as a tensor, as the competition's evaluator gives them."""
        import torch

        answers = [self._session.predict(torch.tensor(window[np.newaxis])) for window in windows]
        chosen = np.array([int(torch.as_tensor(answer).item()) for answer in answers])
        return np.eye(len(self.classes))[chosen], chosen

    def _checked(self, windows: WindowsLike) -> dict[str, np.ndarray]:
        given = windows if isinstance(windows, Mapping) else {self.manifest.task.modality: windows}
        signals = {}
        for modality, geometry in self.layout.items():
            if modality not in given:
                raise InputError(
                    f"This model reads {' and '.join(self.layout)}. Give a dict with those keys."
                )
            signal = np.asarray(given[modality], np.float32)
            shape = (len(geometry.channels), geometry.samples)
            if signal.ndim > 3 or signal.shape[-2:] != shape:
                raise InputError(
                    f"This model reads {modality} windows of {shape[0]} channels x {shape[1]} samples at "
                    f"{geometry.sfreq:g} Hz, but was given shape {signal.shape}."
                )
            signals[modality] = signal
        return signals


def load_from(path: str | Path) -> LoadedModel:
    with ExitStack() as resources:
        package = resources.enter_context(unpacked(path))
        for finding in package.findings:
            warnings.warn(finding.sentence, stacklevel=3)
        model = LoadedModel(package)
        model._resources = resources.pop_all()  # a submission may read its folder at any time
    return model


def _build(package: Unpacked, is_ours: bool) -> Any:
    meta = package.manifest.task.meta("cpu") | {"submission_dir": package.folder}
    try:
        if is_ours:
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
