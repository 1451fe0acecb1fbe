"""`bench.package`: train a decoder, and write it as a submission ZIP."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Parameters, make_entries
from bench.engine.evaluate import RunSettings
from bench.submission.packaging.package import Package, write_package


def package(
    model: str,
    data: Data = DEFAULT_SOURCE,
    *,
    out: str | Path,
    set: Parameters = None,
    holdout: str | Sequence[str] = (),
    seed: int = 0,
    device: str = "cpu",
    jobs: int | None = None,
    **options: Any,
) -> Package:
    """Train `model` on the EEG of `data`, apart from the `holdout` subjects, and write the ZIP to `out`.

    `set` gives parameters, as in `bench.run`. `options` are those of `bench.load`.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() != ".zip" or path.is_dir():
        raise InputError(f"--out {path} is not usable. Name a file that ends in .zip.")
    settings = RunSettings(seed=seed, device=device, jobs=jobs)
    windows = load(data, **options)
    entries = make_entries(model, set, windows, "eeg")
    if len(entries) > 1:
        raise InputError("A ZIP holds one decoder. Package each model on its own.")
    return write_package(windows, entries[0], holdout, settings, path)
