"""The conformance suite: what must hold of a decoder for its score to mean what a live system would get."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bench.core.errors import unknown_name
from bench.core.threads import one_thread_each
from bench.data.metadata import ID_COLUMNS
from bench.data.sources import Data, load
from bench.data.sources.arrays import SIGNAL_KEYS, from_arrays
from bench.data.windows import Windows
from bench.engine.delivery import replay
from bench.engine.entries import make_entries
from bench.engine.evaluate import RunSettings, evaluate, fit_fold
from bench.engine.fitting import Fitted
from bench.models.base import Predictor, Rows
from bench.protocols.nested import nested

SMALL_COHORT = "simulated:subjects=3,trials=12,channels=6,optodes=2,classes=3,effect=2"
_FREQUENCIES = "task1=8,task2=10,task3=13"  # for the small cohort, as decoders of flicker need them
_BATCH = 4  # small, so that the probe spans several


class ModelUnderTest:
    """One model fitted on the first nested fold, whose test subject's first session is the probe."""

    def __init__(self, model: Any, settings: Mapping[str, Any], windows: Windows, tolerance: float) -> None:
        [self.entry] = make_entries({"model": model}, {"model": settings}, windows)
        self.windows = windows
        self.tolerance = tolerance
        self.folds = nested(windows.metadata, 0)[:2]
        self.probe = windows.metadata.streams(self.folds[0].test)[0]

    def fit(self, windows: Windows) -> Fitted:
        fitted, _ = fit_fold(windows, self.entry, self.folds[0], RunSettings(jobs=1))
        return fitted

    @cached_property
    def fitted(self) -> Fitted:
        return self.fit(self.windows)

    def signals(self, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
        return {modality: self.windows.signal(modality)[rows].copy() for modality in self.windows.geometry}

    def answers(
        self, signals: Mapping[str, np.ndarray], batch: int, predictor: Predictor | None = None
    ) -> np.ndarray:
        """Probabilities for one session of raw windows; features too are computed `batch` at a time."""
        count = len(next(iter(signals.values())))
        starts = range(0, count, batch)
        features = {}
        with self.entry.running(), one_thread_each():
            for name, feature in self.entry.build().features(self.entry.layout).items():
                signal = signals[feature.modality]
                features[name] = np.concatenate([feature(signal[first : first + batch]) for first in starts])
            session = Rows(features, np.arange(count))
            return replay(predictor or self.fitted.predictor, [session], batch).probability

    def same(self, first: np.ndarray, second: np.ndarray) -> bool:
        return np.allclose(first, second, rtol=0, atol=self.tolerance)

    def altered(self, signals: Mapping[str, np.ndarray], label: np.ndarray) -> Windows:
        metadata = self.windows.metadata
        arrays: dict[str, Any] = {name: getattr(metadata, name) for name in (*ID_COLUMNS, "onset")}
        for modality, geometry in self.windows.geometry.items():
            key = SIGNAL_KEYS[modality]
            arrays |= {key: signals[modality], key.replace("X", "sfreq"): geometry.sfreq}
            arrays[key.replace("X", "ch_names")] = geometry.channels
        # With the facts of its source, the copy keeps that source's channels.
        facts = self.windows.description.facts().model_dump_json()
        return from_arrays(y=label, facts=facts, rescale=False, **arrays)

    def predictions(self, windows: Windows, folds: int, jobs: int) -> np.ndarray:
        """The engine's answers, fitted anew whatever is saved."""
        settings = RunSettings(jobs=jobs)
        label = windows.metadata.label  # folds with labels given are neither reused nor saved
        evaluation = evaluate(windows, [self.entry], self.folds[:folds], settings, label)[self.entry.name]
        assert evaluation.error is None, evaluation.error
        table = evaluation.predictions["recorded"]
        if table.probability is None:
            return table.predicted
        return np.column_stack([table.predicted, table.probability])


def streaming(model: ModelUnderTest) -> bool:
    """Batches give the answers of one window at a time."""
    signals = model.signals(model.probe)
    live = model.answers(signals, 1)
    return all(model.same(live, model.answers(signals, batch)) for batch in (5, len(live)))


def causality(model: ModelUnderTest) -> bool:
    """Later windows never change earlier answers."""
    count = len(model.probe)
    whole = model.answers(model.signals(model.probe), count)
    for cut in (1, count // 2, count - 1):
        signals = model.signals(model.probe)
        for signal in signals.values():
            signal[cut:] = _distorted(signal[cut:])
        if not model.same(whole[:cut], model.answers(signals, count)[:cut]):
            return False
    return True


def session_isolation(model: ModelUnderTest) -> bool:
    """Nothing carries over from one session to the next."""
    before = model.answers(model.signals(model.probe), _BATCH)
    model.answers(model.signals(model.folds[0].train[:12]), _BATCH)
    return model.same(before, model.answers(model.signals(model.probe), _BATCH))


def repeatability(model: ModelUnderTest) -> bool:
    """The same seed gives the same predictions with any number of workers."""
    return np.array_equal(
        model.predictions(model.windows, 2, jobs=1), model.predictions(model.windows, 2, jobs=2)
    )


def blind_to_test_labels(model: ModelUnderTest) -> bool:
    """Changing a fold's test labels changes none of its predictions."""
    label = model.windows.metadata.label.copy()
    test = model.folds[0].test
    label[test] = (label[test] + 1) % len(model.windows.metadata.classes)
    relabelled = model.altered(model.signals(slice(None)), label)
    return np.array_equal(
        model.predictions(model.windows, 1, jobs=1), model.predictions(relabelled, 1, jobs=1)
    )


def blind_to_test_signals(model: ModelUnderTest) -> bool:
    """Changing a fold's test signals changes nothing fitted in it."""
    signals = model.signals(slice(None))
    test = model.folds[0].test
    for signal in signals.values():
        signal[test] = _distorted(signal[test])
    before = model.fitted
    after = model.fit(model.altered(signals, model.windows.metadata.label))
    if before.selected != after.selected or before.curve != after.curve:
        return False
    return np.array_equal(
        model.answers(model.signals(model.probe), _BATCH, before.predictor),
        model.answers(model.signals(model.probe), _BATCH, after.predictor),
    )


def _distorted(signal: np.ndarray) -> np.ndarray:
    """Other windows of the same shape: larger, and with the channels in reverse."""
    return 3 * signal[:, ::-1]


def corrupt_windows(model: ModelUnderTest) -> bool:
    """NaN, infinity, huge values and flat channels still give probabilities."""
    signals = model.signals(np.resize(model.probe, 8))
    for signal in signals.values():
        signal[0] = 0
        signal[1] = np.nan
        signal[2, 0] = 7  # one flat channel
        signal[3, :, 1] = np.inf
        signal[4] *= 1e30
        signal[5] = signal[5, 0]  # all channels alike
    answers = model.answers(signals, 1)
    return bool(np.isfinite(answers).all() and np.allclose(answers.sum(axis=1), 1))


CHECKS: dict[str, Callable[[ModelUnderTest], bool]] = {
    check.__name__: check
    for check in (
        streaming,
        causality,
        session_isolation,
        repeatability,
        blind_to_test_labels,
        blind_to_test_signals,
        corrupt_windows,
    )
}


def check_decoder(
    model: Any,
    set: Mapping[str, Any] | None = None,
    *,
    data: Data = SMALL_COHORT,
    checks: Iterable[str] = tuple(CHECKS),
    tolerance: float = 1e-4,
) -> None:
    """Check that a model's score means what a live system would get. Call it from pytest.

    It fits the model, by default on a small simulated cohort, and checks:

    - `streaming`: batches give the same answers as one window at a time.
    - `causality`: later windows never change earlier answers.
    - `session_isolation`: nothing carries over from one session to the next.
    - `repeatability`: any number of workers gives the same predictions.
    - `blind_to_test_labels`: changing a fold's test labels changes none of its predictions.
    - `blind_to_test_signals`: changing a fold's test signals changes nothing that was fitted.
    - `corrupt_windows`: corrupt windows still get probabilities.

    Args:
        model: Whatever `bench.run` takes, but for a submission, which `bench.audit` checks.
        set: Its parameters, such as {"epochs": 2}.
        data: The source to fit it on.
        checks: The names of the checks to run.
        tolerance: How far probabilities may differ by rounding.

    Raises:
        AssertionError: It names each check that failed.

    Examples:
        >>> bench.check_decoder("mdm", checks=["streaming"])
    """
    windows = load(data, frequencies=_FREQUENCIES) if data is SMALL_COHORT else load(data)
    under_test = ModelUnderTest(model, set or {}, windows, tolerance)
    faults = []
    for name in checks:
        if name not in CHECKS:
            raise unknown_name("conformance check", name, CHECKS)
        try:
            if not CHECKS[name](under_test):
                faults.append(f"{name}: this does not hold. {CHECKS[name].__doc__}")
        except Exception as error:
            faults.append(f"{name}: raised {type(error).__name__}: {error}")
    if faults:
        raise AssertionError("\n".join(faults))
