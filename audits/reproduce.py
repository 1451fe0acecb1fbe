"""Reproducers: the few sessions that show a failure, saved beside the audit and replayed on demand."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.audits.probes.asking import answers_to
from bench.core.files import atomic
from bench.core.hashing import derive_seed
from bench.sandbox.archive import unpack
from bench.sandbox.errors import ProgramError, Raised
from bench.sandbox.launcher import Launcher, best_confinement
from bench.submission.model import Stream
from bench.submission.sandbox import Sandbox, start_launcher
from bench.submission.task import Task

Outcome = list[int] | str  # a session's answers, or what went wrong


@dataclass(frozen=True)
class Run:
    """The sessions of one fresh process. The last is the one that matters."""

    sessions: Sequence[Stream]
    variant: int = 0  # which state the global random generators start in
    interpreter: int = 0  # which way text is hashed


def save_reproducer(
    path: Path, source: Path, task: Task, seed: int, runs: Sequence[Run], shows: str, trusted: bool
) -> str:
    """Write the runs to `path`, and give the Python source that replays them."""
    sessions = list({id(session): session for run in runs for session in run.sessions}.values())
    plan = {
        "task": task.model_dump(),
        "sessions": [{"batch": s.batch, "stop": s.stop, "seed": s.seed} for s in sessions],
        "runs": [
            {
                "seed": derive_seed(seed, run.variant),
                "interpreter": run.interpreter,
                "sessions": [sessions.index(session) for session in run.sessions],
            }
            for run in runs
        ],
    }
    arrays: dict[str, Any] = {f"windows_{index}": session.windows for index, session in enumerate(sessions)}
    with atomic(path) as draft:
        np.savez(draft, plan=json.dumps(plan), **arrays)
    arguments = f"{str(source)!r}, {str(path)!r}" + ", trusted=True" * trusted
    return (
        f"from bench.audits.reproduce import replay\n\n# {shows}\n"
        f"for outcome in replay({arguments}):\n    print(outcome)\n"
    )


def replay(
    submission: str | Path, reproducer: str | Path, trusted: bool = False, launcher: Launcher | None = None
) -> list[Outcome]:
    """Run a reproducer, confined as in the audit. Gives the outcome of each run's last session."""
    with np.load(reproducer) as file:
        plan = json.loads(file["plan"].item())
        sessions = [Stream(file[f"windows_{n}"], **how) for n, how in enumerate(plan["sessions"])]
    with ExitStack() as stack:
        launcher = launcher or stack.enter_context(start_launcher(best_confinement(trusted)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        unpack(Path(submission), folder)
        sandbox = stack.enter_context(Sandbox(folder, launcher))
        return [_outcome(sandbox, Task(**plan["task"]), run, sessions) for run in plan["runs"]]


def _outcome(sandbox: Sandbox, task: Task, run: dict[str, Any], sessions: list[Stream]) -> Outcome:
    try:
        with sandbox.load(task, run["seed"], run["interpreter"]) as model:
            *earlier, last = (sessions[index] for index in run["sessions"])
            for session in earlier:
                answers_to(model, session.windows, session.seed)
            return model.run(last).tolist()
    except Raised as error:
        return f"{error}\n{error.trace}"
    except ProgramError as error:
        return str(error)
