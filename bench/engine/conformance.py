"""The conformance suite: what must hold of a decoder for its score to mean what a live system would get."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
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


class Trial:
    """One model fitted on the first nested fold, whose test subject's first session is the probe."""

    def __init__(self, model: Any, settings: Mapping[str, Any], windows: Windows, tolerance: float) -> None:
        [self.entry] = make_entries({"model": model}, {"model": settings}, windows)
        self.windows, self.tolerance = windows, tolerance
        self.folds = nested(windows.metadata, 0)[:2]
        self.probe = windows.metadata.streams(self.folds[0].test)[0]

    def fit(self, windows: Windows) -> Fitted:
        return fit_fold(windows, self.entry, self.folds[0], RunSettings(jobs=1))[0]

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
        with one_thread_each():
            features = {
                name: np.concatenate(
                    [feature(signals[feature.modality][i : i + batch]) for i in range(0, count, batch)]
                )
                for name, feature in self.entry.build().features(self.entry.layout).items()
            }
            return replay(predictor or self.fitted.predictor, [Rows(features, np.arange(count))], batch)[0]

    def same(self, first: np.ndarray, second: np.ndarray) -> bool:
        return np.allclose(first, second, rtol=0, atol=self.tolerance)

    def altered(self, signals: Mapping[str, np.ndarray], label: np.ndarray) -> Windows:
        metadata = self.windows.metadata
        arrays: dict[str, Any] = {name: getattr(metadata, name) for name in (*ID_COLUMNS, "onset")}
        for modality, geometry in self.windows.geometry.items():
            key = SIGNAL_KEYS[modality]
            arrays |= {key: signals[modality], key.replace("X", "sfreq"): geometry.sfreq}
            arrays[key.replace("X", "ch_names")] = geometry.channels
        return from_arrays(y=label, **arrays)

    def predictions(self, windows: Windows, folds: int, jobs: int) -> np.ndarray:
        """The engine's answers, fitted anew whatever is saved."""
        entry = replace(self.entry, identity=uuid.uuid4().hex)
        evaluation = evaluate(windows, [entry], self.folds[:folds], RunSettings(jobs=jobs))[entry.name]
        assert evaluation.error is None, evaluation.error
        table = evaluation.predictions["recorded"]
        return table.predicted if table.probability is None else table.probability


def streaming(trial: Trial) -> bool:
    """Batches give the answers of one window at a time."""
    signals = trial.signals(trial.probe)
    live = trial.answers(signals, 1)
    return all(trial.same(live, trial.answers(signals, batch)) for batch in (5, len(live)))


def causality(trial: Trial) -> bool:
    """Later windows never change earlier answers."""
    count = len(trial.probe)
    whole = trial.answers(trial.signals(trial.probe), count)
    for cut in (1, count // 2, count - 1):
        signals = trial.signals(trial.probe)
        for signal in signals.values():
            signal[cut:] = 3 * signal[cut:, ::-1]
        if not trial.same(whole[:cut], trial.answers(signals, count)[:cut]):
            return False
    return True


def session_isolation(trial: Trial) -> bool:
    """Nothing carries over from one session to the next."""
    before = trial.answers(trial.signals(trial.probe), 4)
    trial.answers(trial.signals(trial.folds[0].train[:12]), 4)
    return trial.same(before, trial.answers(trial.signals(trial.probe), 4))


def repeatability(trial: Trial) -> bool:
    """The same seed gives the same predictions with any number of workers."""
    return np.array_equal(
        trial.predictions(trial.windows, 2, jobs=1), trial.predictions(trial.windows, 2, jobs=2)
    )


def blind_to_test_labels(trial: Trial) -> bool:
    """Changing a fold's test labels changes none of its predictions."""
    label, test = trial.windows.metadata.label.copy(), trial.folds[0].test
    label[test] = (label[test] + 1) % len(trial.windows.metadata.classes)
    relabelled = trial.altered(trial.signals(slice(None)), label)
    return np.array_equal(
        trial.predictions(trial.windows, 1, jobs=1), trial.predictions(relabelled, 1, jobs=1)
    )


def blind_to_test_signals(trial: Trial) -> bool:
    """Changing a fold's test signals changes nothing fitted in it."""
    signals, test = trial.signals(slice(None)), trial.folds[0].test
    for signal in signals.values():
        signal[test] = 3 * signal[test, ::-1]
    fits = trial.fitted, trial.fit(trial.altered(signals, trial.windows.metadata.label))
    before, after = (trial.answers(trial.signals(trial.probe), 4, fit.predictor) for fit in fits)
    return np.array_equal(before, after) and (fits[0].selected, fits[0].curve) == (
        fits[1].selected,
        fits[1].curve,
    )


def corrupt_windows(trial: Trial) -> bool:
    """NaN, infinity, huge values and flat channels still give probabilities."""
    signals = trial.signals(np.resize(trial.probe, 8))
    for signal in signals.values():
        signal[0], signal[1], signal[2, 0], signal[3, :, 1] = 0, np.nan, 7, np.inf
        signal[4] *= 1e30
        signal[5] = signal[5, 0]
    answers = trial.answers(signals, 1)
    return bool(np.isfinite(answers).all() and np.allclose(answers.sum(axis=1), 1))


CHECKS: dict[str, Callable[[Trial], bool]] = {
    check.__name__: check
    for check in (
        streaming, causality, session_isolation, repeatability, blind_to_test_labels, blind_to_test_signals,
        corrupt_windows,
    )
}  # fmt: skip


def check_decoder(
    model: Any,
    set: Mapping[str, Any] | None = None,
    *,
    data: Data = SMALL_COHORT,
    checks: Iterable[str] = tuple(CHECKS),
    tolerance: float = 1e-4,
) -> None:
    """Raise AssertionError, naming each failed check, unless the model conforms. Call it from pytest.

    `model` is whatever `bench.run` takes, but for a submission, which `bench.audit` checks. `set` gives its
    parameters, such as {"epochs": 2}; `tolerance` is how far probabilities may differ by rounding.
    """
    trial = Trial(model, set or {}, load(data), tolerance)
    faults = []
    for name in checks:
        if name not in CHECKS:
            raise unknown_name("conformance check", name, CHECKS)
        try:
            if not CHECKS[name](trial):
                faults.append(f"{name}: this does not hold. {CHECKS[name].__doc__}")
        except Exception as error:
            faults.append(f"{name}: raised {type(error).__name__}: {error}")
    if faults:
        raise AssertionError("\n".join(faults))
