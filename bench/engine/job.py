"""One model on one fold: the unit of work that is sent to a worker, and saved."""

import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata
from bench.engine.delivery import ORDERS, replay, sessions_in_order
from bench.engine.features import open_feature
from bench.engine.fitting import Workbench
from bench.models.base import Predictor, RemotePredictor
from bench.models.entry import Entry
from bench.protocols.folds import Fold

_SAME_PROBABILITY = 1e-4  # batches and single windows round differently in float32


@dataclass(frozen=True, eq=False)
class Job:
    entry: Entry
    fold: Fold
    seed: int  # the run's
    order: str
    device: str


@dataclass(frozen=True, eq=False)
class FoldOutcome:
    probability: dict[
        str, np.ndarray
    ]  # by delivery order; (test windows, classes) in the order of `fold.test`
    selected: dict[str, Any]
    curve: dict[str, list[float]]
    seconds: float
    streamed: bool  # batched answers differed from streamed ones


@dataclass(frozen=True)
class Failure:
    message: str


def fold_seed(seed: int, model: str, fold: Fold) -> int:
    return derive_seed(seed, model, fold.name)


def run_job(job: Job, metadata: Metadata, features: Mapping[str, Path | np.ndarray]) -> FoldOutcome | Failure:
    """Fit and test. A model's exception is returned, so that the other folds and models go on."""
    try:
        start = time.perf_counter()
        arrays = {name: open_feature(stored) for name, stored in features.items()}
        bench = Workbench(job.entry.build(), job.entry.layout, arrays, metadata, job.device)
        fitted = bench.fit(job.fold, fold_seed(job.seed, job.entry.name, job.fold))
        probability, streamed = _test(job, bench, fitted.predictor)
        return FoldOutcome(probability, fitted.selected, fitted.curve, time.perf_counter() - start, streamed)
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Failure(f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})")


def _test(job: Job, bench: Workbench, predictor: Predictor) -> tuple[dict[str, np.ndarray], bool]:
    """Probabilities in each order that can matter, and whether batches would have given other answers."""
    orders = list(dict.fromkeys([job.order, *ORDERS]))
    sessions = {order: sessions_in_order(bench.metadata, job.fold.test, order, job.seed) for order in orders}

    def tidy(order: str, answers: list[np.ndarray]) -> np.ndarray:
        probability = np.vstack(answers).astype(float)
        shape = (len(job.fold.test), len(bench.metadata.classes))
        if probability.shape != shape or not np.isfinite(probability).all():
            raise ValueError(
                f"expected finite probabilities of shape {shape}, and got shape {probability.shape}"
            )
        return probability[np.argsort(np.concatenate(sessions[order]))]

    def deliver(order: str, **batch: int) -> np.ndarray:
        return tidy(order, replay(predictor, [bench.unlabelled(rows) for rows in sessions[order]], **batch))

    if isinstance(predictor, RemotePredictor):
        answers = iter(
            predictor.stream([bench.unlabelled(rows) for order in orders for rows in sessions[order]])
        )
        return {order: tidy(order, [next(answers) for _ in sessions[order]]) for order in orders}, False
    if job.entry.built_in:  # the conformance suite proves its batches equal to its stream
        return {order: deliver(order) for order in (orders if bench.decoder.stateful else orders[:1])}, False

    live = deliver(job.order, batch=1)

    def batches_agree(order: str) -> bool:
        try:
            return np.allclose(deliver(order), live, rtol=0, atol=_SAME_PROBABILITY)
        except Exception:  # it takes single windows only
            return False

    agrees = batches_agree(job.order)
    stateless = agrees and all(map(batches_agree, orders[1:]))
    return {
        order: live if stateless or order == job.order else deliver(order, batch=1) for order in orders
    }, not agrees
