"""What a check is given: one submission, ready to be asked, and the probes that checks share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.audits.probes.chains import Chain, build_chains
from bench.audits.probes.repeatability import History, Repeatability, disturbances, study
from bench.audits.probes.survey import Survey, survey
from bench.audits.reproduce import Run, save_reproducer
from bench.core.hashing import derive_seed
from bench.data.windows import Windows
from bench.sandbox.errors import ProgramError
from bench.submission.manifest import Manifest
from bench.submission.model import ConfinedModel
from bench.submission.sandbox import Sandbox
from bench.submission.task import Task


class CannotJudge(Exception):
    """Raised by a check that could not have failed. It is recorded as skipped, with this reason."""


class OnlyBlatant(CannotJudge):
    """Raised by a check that found nothing, but could only have found a blatant fault. It is a warning."""


@dataclass(eq=False)
class Examination:
    source: Path  # the ZIP or folder, as the user named it
    sha256: str
    sandbox: Sandbox
    task: Task
    seed: int
    out: Path  # where reproducers go
    manifest: Manifest | None = None
    data: Windows | None = None
    claim: float | None = None
    unpacking_problem: str = ""
    obstacle: str = ""  # why the model cannot be run, once a check has found that it cannot
    # Filled in by checks, for those that follow and for the standings.
    responds: bool = False  # the signal decides its answers
    load_seconds: float | None = None
    latencies: Sequence[float] = ()
    predicted: np.ndarray | None = None  # (N,) answers to `data` in recorded order, by row

    _model: ConfinedModel | None = None

    @property
    def folder(self) -> Path:
        """The unpacked submission."""
        return self.sandbox.folder

    @property
    def labelled(self) -> Windows:
        """The windows of `--data`."""
        if self.data is None:
            raise CannotJudge("It needs --data.")
        return self.data

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self.seed, purpose))

    def load(self, variant: int = 0, interpreter: int = 0, device: str = "cpu") -> ConfinedModel:
        """The model in a fresh process. Its global random generators start alike for the same `variant`."""
        if self.obstacle:
            raise CannotJudge(self.obstacle)
        return self.sandbox.load(self.task, derive_seed(self.seed, variant), interpreter, device)

    @property
    def model(self) -> ConfinedModel:
        """The model in a process that the checks share; a new one, if the last has died."""
        if self.obstacle or self._model is None or self._model.process.status is not None:
            self._model = self.load()
        return self._model

    @cached_property
    def survey(self) -> Survey:
        found = survey(self.model, self.random("survey"), self.data.signal("eeg") if self.data else None)
        if not found.groups:
            raise ProgramError("It gave no valid answer to any probe.")
        return found

    @cached_property
    def chains(self) -> list[Chain]:
        return build_chains(self.model, self.survey, self.random("chains"))

    @cached_property
    def disturbances(self) -> list[np.ndarray]:
        return disturbances(self.survey, self.random("disturbances"))

    @cached_property
    def repeatability(self) -> Repeatability:
        return study(self.model, self.load, self.chains, self.disturbances)

    def sensitivity(self) -> dict[str, float]:
        """Evidence of how faint a fault the chains can show. Raises CannotJudge if they can show none."""
        margins = [edge.margin for chain in self.chains for edge in chain.edges.values()]
        if not margins and self.responds:
            raise OnlyBlatant(
                "No blatant fault. No decision boundary was found at which to seek a faint one."
            )
        if not margins:
            raise CannotJudge("No decision boundary was found to probe at, so a fault would not have shown.")
        return {"boundary_probes": len(margins), "median_margin": float(np.median(margins))}

    def reproducer(self, name: str, *runs: Run | History, shows: str) -> str:
        """Save runs, each the sessions of one fresh process, and give the source that replays them."""
        plans = [run if isinstance(run, Run) else Run(run) for run in runs]
        path = self.out / "reproducers" / f"{name}.npz"
        trusted = self.sandbox.launcher.confinement == "none"
        return save_reproducer(path, self.source, self.task, self.seed, plans, shows, trusted)

    def audit_again(self, name: str) -> str:
        """A reproducer for a failure that no few sessions show: the source that repeats this audit."""
        arguments = {
            "data": self.data and self.data.description.source,
            "claim": self.claim,
            "seed": self.seed or None,
            "trusted": self.sandbox.launcher.confinement == "none" or None,
        }
        given = "".join(f", {key}={value!r}" for key, value in arguments.items() if value is not None)
        return f"import bench\n\nprint(bench.audit({str(self.source)!r}{given}).check({name!r}))\n"
