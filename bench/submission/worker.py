"""The process that runs a submission. It reports what happened and judges nothing."""

import copy
import os
import random
import sys
import tempfile
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.sandbox import wire
from bench.sandbox.environment import KIT
from bench.sandbox.observer import Observer
from bench.submission import ingestion

sys.path.insert(0, str(KIT))
to_numpy = import_module("benchmark_utils.data").to_numpy
fresh_model = import_module("benchmark_utils.streaming").fresh_model

_MOST_VALUES = 4096
Message = dict[str, Any]


class Worker:
    """One method per request."""

    def __init__(self, folder: str, scratch: str, writable: bool, seed: int) -> None:
        self.folder, self.scratch = Path(folder), Path(scratch)
        self.device = "cpu"
        self.model: Any = None  # never predicts; each session has a copy
        self.session: Any = None
        for name in ("work", "home", "tmp"):
            (self.scratch / name).mkdir(exist_ok=True)
        os.chdir(self.scratch / "work")
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE"), str(self.scratch / "home")))
        os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.scratch / "tmp")))
        os.environ["COMPET_SUBMISSION_DIR"] = folder
        tempfile.tempdir = None
        _hide_bench()
        _seed_generators(seed)
        # NumPy's unseeded generators then follow the global one, which the auditor can restart.
        vars(np.random.bit_generator)["randbits"] = random.getrandbits
        self.observer = Observer(self.folder, self.scratch, writable)

    def ingest(self) -> Message:
        return {"solvers": [ingestion.inspect_file(path) for path in sorted(self.folder.glob("*.py"))]}

    def load(self, file: str, task: Message, device: str, **training: np.ndarray) -> Message:
        self.device = device
        meta = task | {
            "n_chans": len(task["ch_names"]),
            "chs_info": [{"ch_name": name} for name in task["ch_names"]],
            "device": device,
            "submission_dir": self.folder,
        }
        loader = training and ingestion.training_loader(training.pop("X"), training.pop("y"), training)
        self.model = ingestion.build_model(self.folder / file, self.scratch, meta, loader or None)
        return {}

    def reset(self, seed: int | None) -> Message:
        self.session = None
        _seed_generators(seed)
        self.session = fresh_model(self.model)
        return {}

    def predict(
        self, X: np.ndarray, size: int, stop: int, seed: int | None, branch: bool, watch: bool
    ) -> Message:
        """Answers to X[:stop], in slices of `size` windows that share storage with the rest of X.

        `branch` asks a copy of the session instead, which leaves the session itself as it was.
        """
        model = copy.deepcopy(self.session) if branch else self.session
        windows = torch.tensor(X, device=self.device)
        answers = []
        with self.observer.layers() if watch else nullcontext():
            for start in range(0, stop, size):
                _seed_generators(None if seed is None else seed + start)
                answers.append(_summary(model.predict(windows[start : start + size])))
        return {"answers": answers}


def _summary(result: Any) -> Message:
    array = to_numpy(result)
    readable = array.dtype.kind in "biuf" and array.size <= _MOST_VALUES
    values = array.astype(float).ravel().tolist() if readable else []
    return {"shape": array.shape, "dtype": str(array.dtype), "values": values}


def _seed_generators(seed: int | None) -> None:
    if seed is not None:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)


def _hide_bench() -> None:
    """The server has no `bench`, so a submission that imports it must fail here too."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "bench"]:
        sys.modules[name] = None  # type: ignore[assignment]


def main() -> None:
    """Answer requests on standard input until it closes. What a submission prints goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    request = wire.receive(requests)
    serial = request.pop("serial")
    worker = Worker(**request)
    reply: Message = {}
    while True:
        wire.send(replies, reply | {"serial": serial, "events": worker.observer.take()})
        try:
            request = wire.receive(requests)
        except EOFError:
            return
        serial = request.pop("serial")
        try:
            reply = getattr(worker, request.pop("do"))(**request)
        except (Exception, SystemExit) as error:
            reply = ingestion.describe(error)
