"""Checks that a ZIP answers as its model does, first on a fit so small that a refusal costs nothing."""

import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.data.windows import Windows
from bench.engine.delivery import Answers, replay
from bench.engine.features import compute_feature
from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training
from bench.models.neural.decoder import NetworkDecoder
from bench.protocols.folds import Fold
from bench.sandbox.errors import ProgramError
from bench.submission.predicting.loading import LoadedModel
from bench.submission.predicting.unpacking import Unpacked, unpacked
from bench.submission.sandbox import open_confined

_REHEARSED_PER_CLASS = 12  # windows; enough for most estimators, and for five-fold searches inside them
_COMPARED_WINDOWS = 4


def rehearsal_fit(decoder: Decoder, layout: Layout, windows: Windows, fold: Fold) -> Predictor | None:
    """The decoder, fitted in a moment to a few training windows. None if it needs more than those."""
    metadata = windows.metadata
    chosen = []
    for code in range(len(metadata.classes)):
        of_class = fold.train[metadata.label[fold.train] == code]
        evenly = np.linspace(0, len(of_class) - 1, _REHEARSED_PER_CLASS).astype(int)
        chosen.append(of_class[np.unique(evenly)])
    rows = metadata.in_time_order(np.concatenate(chosen))
    if isinstance(decoder, NetworkDecoder):
        decoder = decoder.model_copy(update={"epochs": 1})
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about too few windows
            values = _features_of(decoder.features(layout), _signals(windows, layout, rows))
            train = Rows(values, np.arange(len(rows)), metadata.select(rows))
            validation = train if decoder.stops_early else train.subset(np.arange(0))
            predictor = decoder.fit(Training(train, validation, len(metadata.classes), layout, seed=0))
            replay(predictor, [train.subset(np.arange(1))])
    except Exception:
        return None
    return predictor


def sample_signals(windows: Windows, layout: Layout, fold: Fold) -> dict[str, np.ndarray]:
    """A few training windows by modality, to compare answers on."""
    return _signals(windows, layout, fold.train[:_COMPARED_WINDOWS])


def check_answers(
    package: Unpacked, features: Mapping[str, Feature], predictor: Predictor, signals: dict[str, np.ndarray]
) -> None:
    """Raises InputError unless the ZIP gives the predictor's probabilities."""
    values = _features_of(features, signals)
    session = Rows(values, np.arange(len(next(iter(signals.values())))))
    expected = replay(predictor, [session], batch=1)
    again = replay(predictor, [session], batch=1)
    model = LoadedModel(package)
    try:
        packaged = Answers(*model.answer(signals))
    except Exception as error:
        raise InputError(f"its copy raises {type(error).__name__}: {error}") from error
    is_random = not again.agree_with(expected)
    if not is_random and not packaged.agree_with(expected):
        raise InputError(
            "its copy gives other answers than it does. Keep all that it learns in the model itself, "
            "and none in a class or a library"
        )


def check_runs_alone(package: Unpacked, signals: dict[str, np.ndarray]) -> None:
    """Raises InputError if the ZIP needs bench or the user's files, which a confined process lacks."""
    try:
        with open_confined(package.folder, package.manifest.task, trusted=True) as model:
            model.reset()
            model.answer({modality: signal[:1] for modality, signal in signals.items()})
    except ProgramError as error:
        raise InputError(
            f"it does not run without bench and your files. {error} Let it read any file while it is fitted"
        ) from error


@contextmanager
def opened_draft(content: bytes) -> Iterator[Unpacked]:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        path = Path(scratch, "draft.zip")
        path.write_bytes(content)
        with unpacked(path) as package:
            yield package


def _signals(windows: Windows, layout: Layout, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {modality: windows.signal(modality)[rows] for modality in layout}


def _features_of(features: Mapping[str, Feature], signals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: compute_feature(feature, signals[feature.modality]) for name, feature in features.items()}
