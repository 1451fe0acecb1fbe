"""The models of a run that names none: the baselines of the data's paradigm, and `adaptive`."""

from typing import get_args

from bench.core.errors import InputError
from bench.data.windows import Description, Paradigm, Windows
from bench.engine.entries import Parameters, make_entries, settings_by_model
from bench.models.entry import Entry
from bench.results.finding import Finding
from bench.results.paradigm import USUAL_MODELS


def usual_models(data: Description) -> tuple[str, ...]:
    if data.paradigm is not None:
        return USUAL_MODELS[data.paradigm]
    if data.suggested_paradigm is not None:
        choice = f"--paradigm {data.suggested_paradigm}, which its events suggest,"
    else:
        choice = f"a --paradigm ({', '.join(get_args(Paradigm))})"
    raise InputError(
        f"No model was given for {data.source}. Name one or more, as in --model csp,mdm, or give {choice} "
        "to run its baselines."
    )


def usual_entries(
    windows: Windows, parameters: Parameters, modality: str | None
) -> tuple[list[Entry], list[Finding]]:
    """Those that suit the data, and a note on each of the others."""
    names = list(usual_models(windows.description))
    entries = []
    findings = []
    for name, settings in settings_by_model(parameters, names).items():
        try:
            entries += make_entries(name, {name: settings}, windows, modality)
        except InputError as error:
            if settings:  # the user counts on this one
                raise
            findings.append(Finding("unsuited-model", "note", f"{name} was left out. {error}"))
    if not entries:
        reasons = " ".join(finding.sentence for finding in findings)
        raise InputError(f"None of the paradigm's models suits the data, so give --model. {reasons}")
    return entries, findings
