"""`bench leakage`: can this data, under this protocol, give a score that means anything?"""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.api.audit_files import write_audit
from bench.audits.leakage.context import Context
from bench.audits.leakage.registry import CHECKS, run_check
from bench.audits.result import AuditResult
from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.data.metadata import Metadata
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.data.windows import Windows
from bench.engine.entries import Parameters, make_entries
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike
from bench.models.entry import Entry
from bench.protocols.registry import get_protocol, make_folds, protocol_name

_PERMUTATIONS = range(5, 1001)


def leakage(
    data: Data = DEFAULT_SOURCE,
    protocol: ProtocolLike | None = None,
    *,
    out: str | Path | None = None,
    model: Any = None,
    set: Parameters = None,
    permutations: int = 10,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> AuditResult:
    """Audit a source under a protocol, and write audit.json, report.html and junit.xml to `out`.

    The arguments are the command's flags; `options` shape the source, as for `bench.load`.
    """
    start, settings = time.perf_counter(), RunSettings(seed=seed, jobs=jobs)
    if permutations not in _PERMUTATIONS:
        raise InputError(f"--permutations {permutations} is not usable. Give 5 to 1,000.")
    windows = load(data, **options)
    metadata = windows.metadata
    if len(metadata.classes) < 2:
        raise InputError(f"The data has only the class {metadata.classes[0]!r}. An audit needs two or more.")
    protocol = protocol or _usual_protocol(metadata)
    chosen = get_protocol(protocol)
    name = protocol_name(protocol)
    decoder = _decoder(windows, model, set)
    context = Context(
        windows, chosen, name, make_folds(chosen, metadata, seed), decoder, settings, permutations
    )
    folder = output_folder(out, "leakage")
    description = windows.description
    marked = description.simulated and "simulated" not in description.source
    audit = AuditResult.of(
        "leakage",
        [run_check(check, context) for check in CHECKS],
        name=description.source + (" (simulated)" if marked else ""),
        seed=seed,
        data=description.model_dump(mode="json"),
        settings={"protocol": name, "model": decoder.name, "permutations": permutations},
        seconds=round(time.perf_counter() - start, 3),
    )
    write_audit(audit, folder)
    return audit


def _usual_protocol(metadata: Metadata) -> str:
    if (metadata.split != "").any():
        return "organiser"
    return "loso" if len(metadata.subjects) > 1 else "within-subject"


def _decoder(windows: Windows, model: Any, parameters: Parameters) -> Entry:
    """The user's model, or else a quick linear one."""
    if model is not None:
        entries = make_entries(model, parameters, windows)
        if len(entries) > 1:
            raise InputError("bench leakage takes one --model. Run it once for each.")
        return entries[0]
    if parameters:
        raise InputError("--set needs --model. Name the model whose parameter it sets.")
    with suppress(InputError):  # no EEG, or windows too short for a spectrum
        return make_entries("spectral", {"spectral.C": 0.005}, windows)[0]
    (entry,) = make_entries({"moments": "bench.audits.leakage.moments:Moments"}, None, windows)
    return replace(entry, threaded=True)
