"""One model on one fold: the unit of work that is sent to a worker, and saved."""

import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata
from bench.engine.calibration import FoldCurve, Tested, run_budgets
from bench.engine.delivery import BATCH, ORDERS, Answers, replay, sessions_in_order
from bench.engine.fitting import Trainer
from bench.engine.grid import fit_entry
from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Predictor, RemotePredictor
from bench.models.entry import Entry
from bench.protocols.folds import Fold
from bench.stats.measurement import Metric

_ESTIMATOR_BATCH = 512  # each call of a scikit-learn step has a high fixed cost


@dataclass(frozen=True, eq=False)
class Job:
    entry: Entry
    fold: Fold
    seed: int  # the run's
    order: str
    device: str
    metric: Metric  # by which settings are selected


@dataclass(frozen=True, eq=False)
class FoldOutcome:
    answers: dict[str, Answers]  # by delivery order; their rows are those of `fold.test`
    selected: dict[str, Any]
    curve: dict[str, list[float]]
    seconds: float
    streamed: bool  # batched answers differed from streamed ones
    budgets: FoldCurve  # if the fold calibrates; `answers` are then those of the largest budget


@dataclass(frozen=True)
class FoldFailure:
    message: str


def fold_seed(seed: int, model: str, fold: Fold) -> int:
    return derive_seed(seed, model, fold.name)


def run_job(
    job: Job, metadata: Metadata, features: Mapping[str, Path | np.ndarray]
) -> FoldOutcome | FoldFailure:
    """Fit and test. A model's exception is returned, so that the other folds and models go on."""
    try:
        start = time.perf_counter()
        seed = fold_seed(job.seed, job.entry.name, job.fold)
        with job.entry.running():
            fitted, trainer = fit_entry(job.entry, features, metadata, job.fold, seed, job.device, job.metric)

            def test(predictor: Predictor, orders: Sequence[str]) -> Tested:
                return _FoldTest(job, trainer, predictor).run(orders)

            orders = [job.order, *(order for order in ORDERS if order != job.order)]
            (answers, streamed), budgets = run_budgets(trainer, fitted, job.fold, seed, test, orders)
        seconds = time.perf_counter() - start
        return FoldOutcome(answers, fitted.selected, fitted.curve, seconds, streamed, budgets)
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return FoldFailure(
            f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
        )


@dataclass(frozen=True, eq=False)
class _FoldTest:
    """Delivers a fold's test windows to its fitted predictor."""

    job: Job
    trainer: Trainer
    predictor: Predictor

    def run(self, orders: Sequence[str]) -> Tested:
        """The answers in each order that can matter, and whether batches would have given other answers."""
        if isinstance(self.predictor, RemotePredictor):
            return self._deliver(orders, batch=1), False
        if not self.job.entry.built_in:
            answers = self._answer_quickly(orders)
            if answers is None:
                return self._stream(orders)
            return dict.fromkeys(orders, answers), False
        # The conformance suite proves that a built-in decoder's batches equal its stream.
        if not self.trainer.decoder.stateful:
            orders = [self.job.order]
        return self._deliver(orders, BATCH), False

    def _answer_quickly(self, orders: Sequence[str]) -> Answers | None:
        """A stream's answers, with libraries' steps in batches. None if the batch or the order matters."""
        decoder = self.trainer.decoder
        quick = decoder.quick_predictor(self.predictor) if isinstance(decoder, Wrapper) else None
        if quick is None:
            return None
        scored_order, *other_orders = orders
        batch = BATCH if decoder.stops_early else _ESTIMATOR_BATCH
        try:
            live = replace(self, predictor=quick)._deliver([scored_order], batch)[scored_order]
        except Exception:  # the stream will give the answers, or the model's own error
            return None
        if quick.streams_users_code and not all(self._batches_give(live, order) for order in other_orders):
            return None
        return live

    def _stream(self, orders: Sequence[str]) -> tuple[dict[str, Answers], bool]:
        """One window at a time. The other orders are streamed only if batches show that they differ."""
        scored_order, *other_orders = orders
        answers = self._deliver([scored_order], batch=1)
        live = answers[scored_order]
        batches_agree = self._batches_give(live, scored_order)
        if batches_agree and all(self._batches_give(live, order) for order in other_orders):
            return dict.fromkeys(orders, live), False
        if other_orders:
            answers |= self._deliver(other_orders, batch=1)
        return answers, not batches_agree

    def _batches_give(self, live: Answers, order: str) -> bool:
        try:
            batched = self._deliver([order], BATCH)[order]
        except Exception:  # it takes single windows only
            return False
        return batched.agree_with(live)

    def _deliver(self, orders: Sequence[str], batch: int) -> dict[str, Answers]:
        """All in one replay, since a remote predictor starts a process for each."""
        metadata, test = self.trainer.metadata, self.job.fold.test
        sessions = [
            rows for order in orders for rows in sessions_in_order(metadata, test, order, self.job.seed)
        ]
        probability, predicted = replay(self.predictor, list(map(self.trainer.unlabelled, sessions)), batch)
        delivered = np.concatenate(sessions)
        _require_probabilities(probability, len(delivered), len(metadata.classes))
        answers = {}
        for order, places in zip(orders, np.split(np.arange(len(delivered)), len(orders)), strict=True):
            by_row = places[np.argsort(delivered[places])]
            answers[order] = Answers(probability[by_row].astype(float), predicted[by_row])
        return answers


def _require_probabilities(probability: np.ndarray, windows: int, classes: int) -> None:
    if probability.shape != (windows, classes) or not np.isfinite(probability).all():
        raise ValueError(
            f"expected finite probabilities of shape {(windows, classes)}, and got shape {probability.shape}"
        )
