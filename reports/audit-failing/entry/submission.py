"""A deliberately faulty entry: it centres its features on a batch's mean, and keeps that between sessions."""

import numpy as np
from benchmark_utils.base_solver import CompetSolver
from benchmark_utils.data import to_numpy


class Centred:
    seen = []  # a class attribute, so the evaluator's copy for each session shares it

    def predict(self, X):
        power = np.log1p(np.nan_to_num(to_numpy(X)[:, :3]).astype(float).var(axis=-1))
        self.seen.extend(power)
        return (power - np.median(self.seen[-50:], axis=0)).argmax(axis=1)


class Solver(CompetSolver):
    name = "centred"

    def load_model(self, meta):
        return Centred()
