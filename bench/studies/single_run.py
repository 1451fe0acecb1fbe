"""One run, from the choices of its command to its files."""

from dataclasses import replace
from pathlib import Path

from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.core.threads import using_cores
from bench.data.metadata import Metadata
from bench.data.sources import load
from bench.engine.entries import make_entries
from bench.engine.evaluate import RunSettings
from bench.engine.plan import plan_folds
from bench.engine.run import run_models
from bench.engine.seeds import SeededEvaluator
from bench.engine.usual_models import usual_entries
from bench.report.files import write_run
from bench.results.run import RunResult
from bench.studies.overrides import USUAL_PROTOCOL, Overrides


def single_run(choices: Overrides, settings: RunSettings, out: str | Path | None) -> RunResult:
    seeds = choices.chosen_seeds()
    if not choices.data:
        raise InputError("The list of data is empty. Give one source or more.")
    with using_cores(settings.jobs):
        windows = load(choices.data[0], **choices.options)
    protocol = choices.protocol or _usual_protocol(windows.metadata)
    plans = {seed: plan_folds(windows, protocol, seed, settings.jobs, choices.shots) for seed in seeds}
    if choices.models is None:
        entries, left_out = usual_entries(windows, choices.parameters, choices.modality)
        plans[seeds[0]].findings.extend(left_out)
    else:
        entries = make_entries(choices.models, choices.parameters, windows, choices.modality)
    with output_folder(out, "run") as folder:
        evaluator = SeededEvaluator(windows, entries, replace(settings, metric=choices.metric))
        finished = run_models(evaluator, plans)
        write_run(finished, folder)
    return finished.result


def _usual_protocol(metadata: Metadata) -> str:
    """A new person, or else a later session. A split within a session flatters, so it must be asked for."""
    if len(metadata.subjects) == 1 and metadata.has_several_sessions:
        return "cross-session"
    return USUAL_PROTOCOL
