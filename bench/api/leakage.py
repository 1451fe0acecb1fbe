"""`bench leakage`: can this data, under this protocol, give a score that means anything?"""

from pathlib import Path
from typing import Any

from bench.audits.leakage.audit import audit_leakage, check_permutations, make_context
from bench.audits.leakage.decoder import checked_decoder
from bench.audits.result import AuditResult
from bench.core.output import output_folder
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Parameters
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike
from bench.report.audit_files import write_audit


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
    settings = RunSettings(seed=seed, jobs=jobs)
    check_permutations(permutations)
    windows = load(data, **options)
    decoder = checked_decoder(windows, model, set)
    context = make_context(windows, protocol, decoder, settings, permutations)
    with output_folder(out, "leakage") as folder:
        audit = audit_leakage(context)
        write_audit(audit, folder)
    return audit
