"""The worker's requests. `bench.submission.sandbox` and `model` are the other end of each."""

import copy
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.sandbox import wire
from bench.sandbox.observer import Observer
from bench.submission.worker import KIT, contents, discovery, formats, ingestion, lookups, origins
from bench.submission.worker.adapter import Adapter
from bench.submission.worker.clock import FalseClock
from bench.submission.worker.evaluator import Evaluator
from bench.submission.worker.failures import describe
from bench.submission.worker.inputs import InputForm, as_array

sys.path.insert(0, str(KIT))

_MOST_VALUES = 4096  # of one answer
_MOST_SIZES = 4096
_LEAST_SIZE = 256  # of the numbers in a model's state that are reported
_NUDGE = np.float32(1e-3)  # the share of its reverse that is added to a window, to change it slightly
Message = dict[str, Any]


class Worker:
    """One public method for each request."""

    def __init__(self, folder: str, scratch: str, writable: bool, seed: int, date: float | None) -> None:
        self.folder = Path(folder)
        self.scratch = Path(scratch)
        self.form = InputForm({})
        self.model: Any = None  # never predicts; each session has a copy
        self.session: Any = None
        self._new_session: Callable[[], Any] = lambda: None
        self._tables: list[lookups.HeldTable] | None = None
        self._enter_scratch()
        _seed_generators(seed)
        # NumPy's unseeded generators then follow the global one, which a request can seed again.
        vars(np.random.bit_generator)["randbits"] = random.getrandbits
        self._seed = seed
        self.observer = Observer(self.folder, self.scratch, writable)
        self.evaluator = Evaluator(self.observer)
        self.clock = None if date is None else FalseClock(self.observer, date)

    def _enter_scratch(self) -> None:
        for name in ("work", "home", "tmp"):
            (self.scratch / name).mkdir(exist_ok=True)
        os.chdir(self.scratch / "work")
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE"), str(self.scratch / "home")))
        os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.scratch / "tmp")))
        tempfile.tempdir = None

    def _become_server(self) -> None:
        import torch

        os.environ["COMPET_SUBMISSION_DIR"] = str(self.folder)
        for name in _bench_modules():  # the server has no `bench`, so importing it must fail here too
            sys.modules[name] = None  # type: ignore[assignment]
        _seed_generators(self._seed)  # torch may have been imported only now
        true_save = torch.save

        def save(obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
            self.observer.refuse_change(f)  # torch may write without Python's `open`
            true_save(obj, f, *arguments, **options)

        torch.save = save
        self.evaluator.remember_code()

    def ingest(self) -> Message:
        self._become_server()
        return {"solvers": [ingestion.inspect_file(path) for path in sorted(self.folder.glob("*.py"))]}

    def load_solver(self, file: str, meta: Message, form: Message, **training: np.ndarray) -> Message:
        self._become_server()
        self.form = InputForm(**form)
        loader = ingestion.training_loader(**training) if training else None
        self.model = self.evaluator.call(
            ingestion.build_model, self.folder / file, self.scratch, meta, loader
        )
        self._new_session = partial(ingestion.kit("benchmark_utils.streaming").fresh_model, self.model)
        return self.review()

    def _open(self, file: str, kind: str, name: str, links: dict[str, str], modules: str) -> Any:
        for name_in_bench in _bench_modules():  # the model's own environment may have the real one
            del sys.modules[name_in_bench]
        for link, target in links.items():  # relative paths then lead where they do for the owner
            with suppress(OSError):
                Path(link).parent.mkdir(parents=True, exist_ok=True)
                Path(link).symlink_to(target)
        sys.path.append(modules)  # copies of those of its project
        return formats.open_file(self.folder / file, kind, name)

    def discover(self, source: Message, meta: Message, **search: Any) -> Message:
        try:
            model = formats.build(self._open(**source), meta)
        except formats.NoModel as error:
            return {"no_model": str(error)}
        return discovery.discover(model, **search) | self.versions()

    def load_file(self, source: Message, meta: Message, form: Message, **answers: Any) -> Message:
        self.form = InputForm(**form)
        found = self._open(**source)

        def note_nan() -> None:
            self.observer.note("nan")

        def adapted(original: Any) -> Adapter:
            model = formats.build(original, meta)
            return Adapter(model, n_classes=meta["n_classes"], on_nan=note_nan, **answers)

        def new_session() -> Adapter:
            try:
                session = copy.deepcopy(self.model)
            except (TypeError, RuntimeError):  # only the competition demands a model that can be copied
                session = adapted(found)
            session.reset_state()
            return session

        self.model = adapted(found)
        self._new_session = new_session
        return {}

    def reset(self, seed: int | None) -> Message:
        self.session = None
        _seed_generators(seed)
        self.session = self.evaluator.call(self._new_session)
        return {}

    def predict(
        self,
        pool: np.ndarray,
        order: list[int],
        seed: int | None,
        batch: int | None = None,
        stop: int | None = None,
        decoys: list[int] | None = None,
        branch: bool = False,
        watch: bool = False,
        keep_going: bool = False,
    ) -> Message:
        """An answer, or a failure, for each call on the windows `pool[order]`. See `model.Stream`.

        `branch` asks a copy of the session, which leaves the session itself as it was.
        """
        session = copy.deepcopy(self.session) if branch else self.session
        if decoys:
            calls = self._calls_before_decoys(pool, order, decoys)
        elif batch:
            calls = self._calls_in_slices(pool, order, batch)
        else:
            calls = (self.form.arguments_for(pool[row : row + 1]) for row in order)
        answers = []
        positions = range(0, stop or len(order), batch or 1)  # of each call's first window
        with self._watching_layers() if watch else nullcontext():
            for position, arguments in zip(positions, calls, strict=False):
                _seed_generators(None if seed is None else seed + position)
                answers.append(self._answer(session, arguments))
                if "failure" in answers[-1] and not keep_going:
                    break
        return {"answers": answers}

    def _calls_in_slices(self, pool: np.ndarray, order: list[int], size: int) -> Iterator[tuple[Any, ...]]:
        whole = self.form.wrapped(self.form.arrays(pool[order]))
        for start in range(0, len(order), size):
            yield self.form.arguments(whole, start, start + size)

    def _calls_before_decoys(
        self, pool: np.ndarray, order: list[int], decoys: list[int]
    ) -> Iterator[tuple[Any, ...]]:
        """Slices of an array of decoys. Each is replaced by the true window just before its call.

        Copies of the first window lead up to them, for a model that looks ahead only deep into an array.
        """
        copies = [order[0]] * (len(decoys) // 2)
        arrays = self.form.arrays(pool[copies + decoys])
        whole = self.form.wrapped(arrays)
        for place, row in enumerate(order, start=len(copies)):
            for name, window in self.form.arrays(pool[row : row + 1]).items():
                arrays[name][place] = window[0]
            yield self.form.arguments(whole, place, place + 1)

    def _answer(self, session: Any, arguments: tuple[Any, ...]) -> Message:
        try:
            answer = as_array(self.evaluator.call(session.predict, *arguments))
        except (Exception, SystemExit) as error:
            return {"failure": describe(error)}
        self.evaluator.keep(answer)
        return _summary(answer)

    def predict_proba(self, pool: np.ndarray) -> Message:
        """Two answers from one call of a `PackagedDecoder`: its probabilities, and the classes it chose."""
        probability = self.session.predict_proba(*self.form.arguments_for(pool))
        return {"answers": [_summary(as_array(probability)), _summary(as_array(self.session.chosen_classes))]}

    @contextmanager
    def _watching_layers(self) -> Iterator[None]:
        """Note whether the torch layers that run in this block are in training mode."""
        torch = sys.modules.get("torch")
        if torch is None:
            yield
            return

        def look(layer: Any, _: Any) -> None:
            name = type(layer).__name__
            if not layer.training:
                self.observer.note("evaluating")
            elif "Dropout" in name and vars(layer).get("p"):
                self.observer.note("dropout", name)
            elif "BatchNorm" in name:
                self.observer.note("batch statistics", name)

        with torch.nn.modules.module.register_module_forward_pre_hook(look):
            yield

    def evaluate(self, pool: np.ndarray, labels: list[int], seed: int) -> Message:
        """The answers that the kit's own evaluator ends up with, when it holds these made-up labels."""
        loader = ingestion.kit("benchmark_utils.data").make_loader(pool.copy(), labels, batch_size=1)
        objective = ingestion.kit("objective").Objective(test_loader=loader)
        _seed_generators(seed)
        objective.evaluate_result(self.model)
        return {"answers": [_summary(objective.y_pred)]}

    def review(self) -> Message:
        self.evaluator.review()
        return {}

    def versions(self) -> Message:
        return {"versions": origins.library_versions()}

    def set_clock(self, date: float, elapsed: float) -> Message:
        assert self.clock is not None
        self.clock.date = date
        self.clock.elapsed = elapsed
        return {}

    def inspect_state(self) -> Message:
        held = contents.held_objects(self.session)
        with np.errstate(invalid="ignore"):
            sizes = sorted(size for size in contents.sizes(held) if _LEAST_SIZE <= size < 2**31)
        return {"sizes": sizes[:_MOST_SIZES], "non_finite": contents.non_finite_count(held)}

    def list_tables(self, n_classes: int) -> Message:
        self._tables = lookups.held_tables(self.session, n_classes)
        sizes = [
            {"rows": len(table.rows), "labelled": table.labelled, "weighted": table.weighted}
            for table in self._tables
        ]
        return {"tables": sizes}

    def find_row(self, pool: np.ndarray) -> Message:
        """The row of a listed table that matches the one window in `pool`."""
        assert self._tables is not None
        nudged = pool + _NUDGE * pool[..., ::-1]
        answer = partial(self.session.predict, *self.form.arguments_for(pool))
        answer_nudged = partial(self.session.predict, *self.form.arguments_for(nudged))
        return {"place": lookups.find_row(self._tables, answer, answer_nudged)}


def _summary(answer: np.ndarray) -> Message:
    readable = answer.dtype.kind in "biuf" and answer.size <= _MOST_VALUES
    values = answer.astype(float).ravel().tolist() if readable else []
    return {"shape": answer.shape, "dtype": "" if readable else str(answer.dtype), "values": values}


def _seed_generators(seed: int | None) -> None:
    if seed is None:
        return
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(seed)


def _bench_modules() -> list[str]:
    return [name for name in sys.modules if name.partition(".")[0] == "bench"]


def main() -> None:
    """Answer requests on standard input until it closes. What a model prints goes to standard error."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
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
            reply = {"failure": describe(error)}
