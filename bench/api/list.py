"""`bench list`: the names that the other commands accept."""

from bench.audits.leakage.registry import CHECKS as LEAKAGE_CHECKS
from bench.audits.submission.registry import CHECKS
from bench.core.docstrings import summaries, summary
from bench.core.plugins import load_object, registered
from bench.data.sources import FILES, FOLDER, NAMED
from bench.models.registry import MODELS
from bench.protocols.registry import PROTOCOLS
from bench.results.listing import Listing, ModelListing


def list() -> Listing:
    """List the names that the other functions accept, plug-ins included.

    Returns:
        The `models` with their parameters, and the `protocols`, `sources`, `checks` and `leakage_checks`.

    Examples:
        >>> bench.list().models["csp"].modalities
        ('eeg',)
    """
    files = {f"FILE{suffix}": target for suffix, target in FILES.items()} | {"FOLDER": FOLDER}
    return Listing(
        models={name: _model(name, target) for name, target in registered("model", MODELS).items()},
        protocols={
            name: _protocol(name, target) for name, target in registered("protocol", PROTOCOLS).items()
        },
        sources=summaries(registered("source", NAMED) | files),
        checks=summaries(registered("check", CHECKS)),
        leakage_checks=summaries(LEAKAGE_CHECKS),
    )


def _protocol(name: str, target: str) -> str:
    if name not in PROTOCOLS:
        return summary(target)
    return load_object(target).summary


def _model(name: str, target: str) -> ModelListing:
    if name not in MODELS:
        return ModelListing(summary(target), (), {}, {})
    decoder = load_object(target)()
    grid = {parameter: tuple(values) for parameter, values in decoder.grid.items()}
    first_line = decoder.__doc__.partition("\n")[0]
    return ModelListing(first_line, decoder.modalities, decoder.model_dump(), grid)
