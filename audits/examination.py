"""What a check is given: one model, ready to be asked, and the probes that checks share.

Checks run at the same time, in any order. Each has processes of its own, and a shared probe is computed
once in a process that no check uses, so no verdict depends on that order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench.audits.candidate import Candidate
from bench.audits.probes.chains import Chain, build_chains
from bench.audits.probes.dry_run import DryRun, make_dry_run
from bench.audits.probes.lead import Lead, measure_lead
from bench.audits.probes.long_batch import LongBatch, run_long_batch
from bench.audits.probes.long_run import LongRun, RunPlan, run_long
from bench.audits.probes.recorded import RecordedWindows
from bench.audits.probes.repeatability import History, Repeatability, disturbances, measure_repeatability
from bench.audits.probes.response import first_response
from bench.audits.probes.survey import Survey, survey_recorded, survey_synthetic
from bench.audits.reproduce import Replay, Setup, save_reproducer
from bench.audits.schedule import SharedValues
from bench.core.hashing import derive_seed
from bench.data.windows import Windows
from bench.sandbox.errors import ProgramError
from bench.sandbox.process import Process
from bench.submission.manifest import Manifest
from bench.submission.model import ConfinedModel
from bench.submission.sandbox import Sandbox
from bench.submission.task import Task

Value = TypeVar("Value")


class CannotJudge(Exception):
    """Raised by a check that could not have failed. It is recorded as skipped, with this reason.

    Examples:
        >>> def needs_data(exam):
        ...     if exam.data is None:
        ...         raise CannotJudge("It needs --data.")
    """


class OnlyBlatant(CannotJudge):
    """Raised by a check that found nothing, but could only have found a blatant fault. It is a warning."""


@dataclass(eq=False)
class Examination:
    """What a check is given: one model, ready to be asked, and the probes that checks share.

    Attributes:
        task: The model's windows and its number of classes.
        data: The windows of `--data`, or None.
        seed: The audit's. `random(purpose)` gives a generator that derives from it.

    Examples:
        >>> def answers_to_noise(exam):
        ...     windows = exam.random("noise").normal(0, 20, (10, *exam.task.shape))
        ...     return exam.model.stream(windows)
    """

    candidate: Candidate
    seed: int
    out: Path  # where reproducers go
    shared: SharedValues
    claim: float | None = None
    long_run_seconds: float = 0.0  # of processor time
    arguments: dict[str, Any] = field(default_factory=dict)  # of `bench.audit`, that repeat this audit
    on_recorded: bool = False  # the probes are made of the windows of `data`, and not of synthetic ones
    # Processes that were given more than the task demands. A limit that they reach is not held against it.
    stressed: list[Process] = field(default_factory=list)
    _loaded: list[ConfinedModel] = field(default_factory=list)
    _model: ConfinedModel | None = None  # once it has been asked for

    def for_one_check(self, on_recorded: bool = False) -> "Examination":
        """A view that shares the probes, and has processes of its own. Close it."""
        return replace(self, on_recorded=on_recorded, _loaded=[], _model=None)

    def close(self) -> None:
        """End this check's processes. `model` starts a new one when it is next asked for."""
        for model in self._loaded:
            model.close()

    @property
    def task(self) -> Task:
        return self.candidate.task

    @property
    def data(self) -> Windows | None:
        return self.candidate.data

    @property
    def manifest(self) -> Manifest | None:
        return self.candidate.manifest

    @property
    def sandbox(self) -> Sandbox:
        return self.candidate.sandbox

    @property
    def folder(self) -> Path:
        """The unpacked ZIP, or the folder of the model's file."""
        return self.sandbox.folder

    @property
    def recorded(self) -> RecordedWindows:
        """The windows of `--data`, as the model takes them."""
        if self.data is None:
            raise CannotJudge("It needs --data.")
        return RecordedWindows(self.data, self.task)

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self.seed, purpose))

    def require_runnable(self) -> None:
        if self.dry_run.error is not None:
            raise CannotJudge("Not run, because the model does not load and stream here.")

    def load(self, variant: int = 0, stress: bool = False, **how: Any) -> ConfinedModel:
        """The model in a fresh process. Its global random generators start alike for the same `variant`.

        `how` may hold the `interpreter`, `device` or `date` of `Sandbox.load`.
        """
        self.require_runnable()
        model = self._load(variant, **how)
        self._loaded.append(model)
        if stress:
            self.stressed.append(model.process)
        return model

    def _load(self, variant: int = 0, **how: Any) -> ConfinedModel:
        seed = derive_seed(self.seed, variant)
        return self.sandbox.load(self.task, seed, convention=self.candidate.convention, **how)

    @property
    def model(self) -> ConfinedModel:
        """The model in this check's own process; a new one, if the last has died."""
        if self._model is None or self._model.process.status is not None:
            self._model = self.load()
        return self._model

    def _probe(self, name: str, compute: Callable[[], Value]) -> Value:
        """A probe that is made once of synthetic windows, and once of recorded ones."""
        return self.shared.get((name, self.on_recorded), compute)

    @property
    def dry_run(self) -> DryRun:
        """The first few sessions, as the server would run them."""
        if self.candidate.unpacking_problem:
            raise CannotJudge("Not run, because the archive is unsafe or damaged.")
        return self.shared.get("dry run", self._make_dry_run)

    def _make_dry_run(self) -> DryRun:
        return make_dry_run(self.sandbox, self._load, self.random("contract"))

    @property
    def _probed_model(self) -> ConfinedModel:
        """The process of `survey`, then `chains`, then `repeatability`, which needs its long history."""
        self.require_runnable()
        return self._probe("model", self._load)

    @property
    def survey(self) -> Survey:
        """Windows, by the class that the model gives them."""
        return self._probe("survey", self._run_survey)

    def _run_survey(self) -> Survey:
        random = self.random("survey")
        if self.on_recorded:
            found = survey_recorded(self._probed_model, random, self.recorded)
        else:
            found = survey_synthetic(self._probed_model, random, self.recorded if self.data else None)
        if not found.groups:
            raise ProgramError("It gave no valid answer to any probe.")
        return found

    @property
    def responds_to(self) -> str | None:
        """The most EEG-like kind of window whose signal decides the answer, if there is one."""

        def search() -> str | None:
            survey = self.survey
            with self.load() as model:
                return first_response(model, survey, self.random("responsiveness"))

        return self._probe("response", search)

    @property
    def chains(self) -> list[Chain]:
        """A short and a long session of windows beside the decision boundary."""
        survey = self.survey
        return self._probe("chains", lambda: build_chains(self._probed_model, survey, self.random("chains")))

    @property
    def disturbances(self) -> list[np.ndarray]:
        survey = self.survey
        return self._probe("disturbances", lambda: disturbances(survey, self.random("disturbances")))

    @property
    def repeatability(self) -> Repeatability:
        def compute() -> Repeatability:
            chains = self.chains
            with self._probed_model as model:
                return measure_repeatability(model, self.load, chains, self.disturbances)

        return self._probe("repeatability", compute)

    @property
    def long_batch(self) -> LongBatch:
        def compute() -> LongBatch:
            chains = self.chains
            with self.load(stress=True) as model:
                return run_long_batch(model, self.survey, chains, self.random("long batch"))

        return self._probe("long batch", compute)

    @property
    def long_run(self) -> LongRun:
        """One process, taken as far towards the task's real length as the budget allows."""
        return self.shared.get("long run", self.for_one_check()._run_long)

    def _run_long(self) -> LongRun:
        profile = self.candidate.profile
        surveys = [self.survey]
        windows, session_windows = profile.windows, profile.session_windows
        if self.data is not None:
            surveys.append(self.for_one_check(on_recorded=True).survey)
            windows = max(windows, len(self.data))
            session_windows = max(session_windows, *map(len, self.recorded.sessions))
        plan = RunPlan(
            windows=windows,
            session_windows=session_windows,
            seconds=self.long_run_seconds,
            budget=self.sandbox.budget,
            limits=self.sandbox.limits,
        )
        load = partial(self.load, stress=True)
        return run_long(load, plan, surveys, lambda: self.chains, self.random("long run"))

    @property
    def predicted(self) -> np.ndarray:
        """(N,) answers to `data` in recorded order, by row."""

        def stream() -> np.ndarray:
            with self.load() as model:
                return self.recorded.scored_answers(model, self.recorded.sessions)

        return self.shared.get("predicted", stream)

    @property
    def lead(self) -> Lead:
        """Sessions of `data` to change, and the score that they can lose."""
        try:
            lead = measure_lead(self.recorded, self.predicted, self.random("sessions"))
        except ProgramError:
            raise CannotJudge("Not run, because the data could not be scored.") from None
        if not lead.can_fall:
            raise CannotJudge(f"Its score, {lead.score:.3f}, is too near chance to fall.")
        return lead

    def sensitivity(self) -> dict[str, float]:
        """Evidence of how faint a fault the chains can show. Raises CannotJudge if they can show none."""
        margins = [edge.margin for chain in self.chains for edge in chain.edges.values()]
        if margins:
            return {"boundary_probes": len(margins), "median_margin": float(np.median(margins))}
        if self.responds_to:
            raise OnlyBlatant(
                "No blatant fault. No decision boundary was found at which to seek a faint one."
            )
        raise CannotJudge("No decision boundary was found to probe at, so a fault would not have shown.")

    def reproducer(self, name: str, *runs: Replay | History, shows: str) -> str:
        """Save runs, each the sessions of one fresh process, and give the source that replays them."""
        replays: Sequence[Replay] = [run if isinstance(run, Replay) else Replay(run) for run in runs]
        setup = Setup(self.candidate.file, self.task, self.seed, self.candidate.convention)
        options: dict[str, Any] = {
            key: self.arguments[key] for key in ("trusted", "python") if key in self.arguments
        }
        return save_reproducer(self.out / "reproducers" / f"{name}.npz", setup, replays, shows, options)

    def audit_again(self, name: str) -> str:
        """A reproducer for a failure that no few sessions show: the source that repeats this audit."""
        given = "".join(f", {key}={value!r}" for key, value in self.arguments.items())
        return f"import bench\n\nprint(bench.audit({str(self.candidate.file)!r}{given}).check({name!r}))\n"
