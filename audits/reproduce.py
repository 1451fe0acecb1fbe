"""Reproducers: the few sessions that show a failure, saved beside the audit and replayed on demand."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.audits.probes.asking import answers_to
from bench.core.files import atomic
from bench.core.hashing import derive_seed
from bench.sandbox.archive import unpacked_copy
from bench.sandbox.errors import ProgramError
from bench.sandbox.launcher import Launcher, best_confinement
from bench.submission.model import Stream, distinct
from bench.submission.model_file import ModelFile, model_file
from bench.submission.sandbox import Convention, Sandbox, start_launcher
from bench.submission.task import Task


@dataclass(frozen=True)
class Replay:
    """The sessions of one fresh process. The last is the one that matters."""

    streams: Sequence[Stream]
    variant: int = 0  # which state the global random generators start in
    interpreter: int = 0  # which way text is hashed


@dataclass(frozen=True)
class Setup:
    """How the audit loaded the model."""

    file: ModelFile
    task: Task
    seed: int
    convention: Convention | None


def save_reproducer(
    path: Path, setup: Setup, replays: Sequence[Replay], shows: str, options: Mapping[str, Any]
) -> str:
    """Write the replays to `path`, and give the Python source that calls `replay` with `options`."""
    streams = list(dict.fromkeys(stream for each in replays for stream in each.streams))
    arrays: dict[str, Any] = {}
    sessions = []
    for number, stream in enumerate(streams):
        decoys = [] if stream.decoys is None else list(stream.decoys)
        pool, order = distinct([*stream.windows, *decoys])
        arrays[f"windows_{number}"] = np.array(pool)
        count = len(stream.windows)
        how = {"batch": stream.batch, "stop": stream.stop, "seed": stream.seed}
        sessions.append(how | {"order": order[:count], "decoys": order[count:]})
    runs = [
        {
            "seed": derive_seed(setup.seed, each.variant),
            "interpreter": each.interpreter,
            "sessions": [streams.index(stream) for stream in each.streams],
        }
        for each in replays
    ]
    plan = {"task": setup.task.model_dump(), "sessions": sessions, "runs": runs}
    if setup.convention is not None:
        plan["convention"] = asdict(setup.convention)
    with atomic(path) as draft:
        np.savez(draft, plan=json.dumps(plan), **arrays)
    arguments = [
        repr(str(setup.file)),
        repr(str(path)),
        *(f"{key}={value!r}" for key, value in options.items()),
    ]
    return (
        f"from bench.audits.reproduce import replay\n\n# {shows}\n"
        f"for outcome in replay({', '.join(arguments)}):\n    print(outcome)\n"
    )


def replay(
    submission: str | Path,
    reproducer: str | Path,
    trusted: bool = False,
    launcher: Launcher | None = None,
    python: str | Path | None = None,
) -> list[list[int] | str]:
    """Run a reproducer, confined as in the audit.

    Gives, for each of its processes, the answers to the last session or what went wrong.
    """
    with np.load(reproducer) as saved:
        plan = json.loads(saved["plan"].item())
        streams = [_stream(saved[f"windows_{number}"], **how) for number, how in enumerate(plan["sessions"])]
    file = model_file(submission)
    with ExitStack() as stack:
        if launcher is None:
            new = start_launcher(best_confinement(trusted), python, for_zips=file.format == "zip")
            launcher = stack.enter_context(new)
        if file.format == "zip":
            folder = stack.enter_context(unpacked_copy(file.path))
            sandbox = Sandbox(folder, launcher)
        else:
            sandbox = Sandbox(file.path.resolve().parent, launcher, file=file)
        with sandbox:
            if file.format != "zip":
                task = Task(**plan["task"])
                with suppress(ProgramError):  # the runs meet the same error, and report it
                    sandbox.discover(task, [task])  # which finds its project's modules
            return [_outcome(sandbox, plan, run, streams) for run in plan["runs"]]


def _stream(
    pool: np.ndarray, order: list[int] | None = None, decoys: list[int] | None = None, **how: Any
) -> Stream:
    """The first release saved the windows in order, and no decoys."""
    rows = list(pool)
    windows = rows if order is None else [rows[index] for index in order]
    return Stream(windows, decoys=[rows[index] for index in decoys] if decoys else None, **how)


def _outcome(
    sandbox: Sandbox, plan: dict[str, Any], run: dict[str, Any], streams: list[Stream]
) -> list[int] | str:
    convention = Convention(**plan["convention"]) if "convention" in plan else None
    *earlier, last = [streams[index] for index in run["sessions"]]
    try:
        with sandbox.load(
            Task(**plan["task"]), run["seed"], run["interpreter"], convention=convention
        ) as model:
            for stream in earlier:
                answers_to(model, stream.windows, stream.seed)
            return model.run(last).tolist()
    except ProgramError as error:
        return f"{error}\n{error.trace}".strip()
