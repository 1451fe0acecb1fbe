"""A whole leakage audit: windows and a protocol in, every check's result out. It writes no file."""

import time

from bench.audits.leakage.context import Context
from bench.audits.leakage.registry import CHECKS, run_check
from bench.audits.result import AuditResult
from bench.core.errors import InputError
from bench.core.text import data_title
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike
from bench.models.entry import Entry
from bench.protocols.registry import get_protocol, make_folds, protocol_name

_LEAST_PERMUTATIONS = 5  # fewer leave the spread of their scores unknown
_MOST_PERMUTATIONS = 1000


def check_permutations(permutations: int) -> None:
    if permutations not in range(_LEAST_PERMUTATIONS, _MOST_PERMUTATIONS + 1):
        raise InputError(
            f"--permutations {permutations} is not usable. "
            f"Give {_LEAST_PERMUTATIONS} to {_MOST_PERMUTATIONS:,}."
        )


def make_context(
    windows: Windows, protocol: ProtocolLike | None, decoder: Entry, settings: RunSettings, permutations: int
) -> Context:
    metadata = windows.metadata
    if len(metadata.classes) < 2:
        raise InputError(f"The data has only the class {metadata.classes[0]!r}. An audit needs two or more.")
    if not protocol:
        protocol = _usual_protocol(metadata)
    chosen = get_protocol(protocol)
    folds = make_folds(chosen, metadata, settings.seed)
    return Context(windows, chosen, protocol_name(protocol), folds, decoder, settings, permutations)


def _usual_protocol(metadata: Metadata) -> str:
    if (metadata.split != "").any():
        return "organiser"
    return "loso" if len(metadata.subjects) > 1 else "within-subject"


def audit_leakage(context: Context) -> AuditResult:
    start = time.perf_counter()
    checks = [run_check(name, context) for name in CHECKS]
    description = context.windows.description
    return AuditResult.of(
        "leakage",
        checks,
        name=data_title(description.source, description.simulated),
        seed=context.settings.seed,
        data=description.model_dump(mode="json"),
        settings={
            "protocol": context.protocol_name,
            "model": context.decoder.name,
            "permutations": context.permutations,
        },
        seconds=round(time.perf_counter() - start, 3),
    )
