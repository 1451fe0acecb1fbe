"""`bench explain`: what does a decoder rely on, in people it has not seen?"""

from pathlib import Path
from typing import Any

from bench.attribution.explain import explain_decoder, held_out_plan
from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.core.threads import using_cores
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Parameters, make_entries
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike
from bench.report.files import write_result
from bench.results.explanation import Explanation
from bench.studies.as_data import model_choices, protocol_of, study_in

_FEWEST_WINDOWS = 10


def explain(
    model: Any,
    data: Data = DEFAULT_SOURCE,
    *,
    protocol: ProtocolLike | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    set: Parameters = None,
    modality: str | None = None,
    device: str = "cpu",
    max_windows: int = 600,
    **options: Any,
) -> Explanation:
    """Fit a decoder, explain it on held-out subjects, and write explanation.json and report.html.

    The other arguments are those of `bench.run`.

    Args:
        model: Any one model.
        protocol: One that holds subjects out. By default that of a study file given as `data`, if it does.
            Otherwise "loso" if fits are quick, and else "organiser". For one person, "cross-session".
        max_windows: The most test windows to explain.

    Returns:
        The attributions, patterns, embedding and perturbation test.

    Examples:
        >>> explained = bench.explain("spectral", "simulated:subjects=3,channels=2", max_windows=12)
        >>> explained.attribution.method
        'integrated-gradients'
    """
    chosen = model_choices(data, model, set, modality)
    settings = RunSettings(seed=seed, device=device, jobs=jobs, metric=chosen.metric)
    if max_windows < _FEWEST_WINDOWS:
        raise InputError(f"--max-windows {max_windows} is not usable. Give {_FEWEST_WINDOWS} or more.")
    with using_cores(jobs):
        windows = load(data, **options)
    entry, *others = make_entries(chosen.models, chosen.parameters, windows, chosen.modality)
    if others:
        raise InputError("bench explain takes one --model. Run it once for each.")
    plan = held_out_plan(windows, entry, protocol, seed, preferred=protocol_of(study_in(data)))
    with output_folder(out, "explain") as folder:
        result = explain_decoder(windows, entry, plan, max_windows, settings)
        write_result(result, folder, "explanation.json")
    return result
