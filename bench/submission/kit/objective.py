"""A stand-in for the benchmark's objective, which holds the test windows and their labels."""

from typing import Any

from benchmark_utils.metrics import balanced_accuracy
from benchmark_utils.streaming import predict_streams
from benchopt import BaseObjective


class Objective(BaseObjective):
    def __init__(self, test_loader: Any) -> None:
        self.test_loader = test_loader

    def evaluate_result(self, model: Any) -> dict[str, float]:
        y_true, self.y_pred, _ = predict_streams(model, self.test_loader)
        return {"balanced_accuracy": balanced_accuracy(y_true, self.y_pred)}
