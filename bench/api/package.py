"""`bench.package`: train a decoder, and write it as a submission ZIP."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.output import never_read, output_file
from bench.core.threads import using_cores
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Models, Parameters, make_entries
from bench.engine.evaluate import RunSettings
from bench.studies.as_data import model_choices
from bench.submission.packaging.archive import is_our_zip
from bench.submission.packaging.package import Package, write_package


def package(
    model: Models,
    data: Data = DEFAULT_SOURCE,
    *,
    out: str | Path,
    set: Parameters = None,
    holdout: str | Sequence[str] = (),
    modality: str | None = None,
    seed: int = 0,
    device: str = "cpu",
    jobs: int | None = None,
    **options: Any,
) -> Package:
    """Train a decoder, and write it as a ZIP that knows its input.

    The other arguments are those of `bench.run`.

    Args:
        model: Any one model.
        out: The ZIP to write.
        holdout: Subjects to keep out of training, or sessions as "SUBJECT/SESSION". In the data of one
            person, a session's name is enough.

    Returns:
        The ZIP's `path`, `sha256` and `manifest`, and `notes`.

    Examples:
        >>> made = bench.package("csp", "simulated:subjects=3", holdout="S03", out="csp.zip")
        >>> made.manifest.training_subjects
        ['S01', 'S02']
    """
    path = output_file(out, ".zip", is_our_zip)
    chosen = model_choices(data, model, set, modality)
    settings = RunSettings(seed=seed, device=device, jobs=jobs, metric=chosen.metric)
    with never_read(path), using_cores(jobs):
        windows = load(data, **options)
        entries = make_entries(chosen.models, chosen.parameters, windows, chosen.modality)
    if len(entries) > 1:
        raise InputError("A ZIP holds one decoder. Package each model on its own.")
    return write_package(windows, entries[0], holdout, settings, path)
