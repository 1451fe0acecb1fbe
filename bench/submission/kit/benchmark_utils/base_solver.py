"""The class that every submission's Solver extends."""

import inspect
import os
import shutil
from pathlib import Path
from typing import Any

from benchopt import BaseSolver

from .data import get_device


class CompetSolver(BaseSolver):
    sampling_strategy = "run_once"

    def load_model(self, meta: dict[str, Any]) -> Any:
        raise NotImplementedError("Solver must define load_model(self, meta)")

    def fit(self, model: Any, train_loader: Any) -> None:
        pass

    def save_model(self, model: Any, path: Path) -> None:
        pass

    def set_objective(self, train_loader: Any, **meta: Any) -> None:
        folder = Path(os.environ.get("COMPET_SUBMISSION_DIR") or Path("outputs", self.name))
        self.train_loader = train_loader
        self.meta: dict[str, Any] = {"device": get_device(), "submission_dir": folder} | meta
        self.device = self.meta["device"]
        self.model = self.load_model(self.meta)

    def run(self, _: Any) -> None:
        if self.train_loader is None:
            return
        self.fit(self.model, self.train_loader)
        if type(self).save_model is not CompetSolver.save_model:
            folder = self.meta["submission_dir"]
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(inspect.getfile(type(self)), folder / "submission.py")
            self.save_model(self.model, folder)

    def get_result(self) -> dict[str, Any]:
        return {"model": self.model}
