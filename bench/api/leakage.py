"""`bench leakage`: can this data, under this protocol, give a score that means anything?"""

from pathlib import Path
from typing import Any

from bench.audits import defaults
from bench.audits.leakage.audit import audit_leakage, check_permutations, make_context
from bench.audits.leakage.decoder import checked_decoder
from bench.audits.result import AuditResult
from bench.core.output import output_folder
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Parameters
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike
from bench.report.audit_files import write_audit
from bench.studies.as_data import model_choices, protocol_of, study_in


def leakage(
    data: Data = DEFAULT_SOURCE,
    protocol: ProtocolLike | None = None,
    *,
    out: str | Path | None = None,
    model: Any = None,
    set: Parameters = None,
    permutations: int = defaults.PERMUTATIONS,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> AuditResult:
    """Check a source and its split for leaks and confounds, and write audit.json, report.html and junit.xml.

    The other arguments are those of `bench.run`.

    Args:
        protocol: The split to check. By default the source's own, and else "loso".
        model: The decoder of the checks that fit one. By default, a quick linear one.
        permutations: How often to permute the labels.

    Returns:
        Each check's result, and whether all `passed`.

    Examples:
        >>> bench.leakage("simulated:subjects=4,sessions=1").check("duplicates").status
        'pass'
    """
    settings = RunSettings(seed=seed, jobs=jobs)
    check_permutations(permutations)
    windows = load(data, **options)
    chosen = model_choices(data, model, set)
    decoder = checked_decoder(windows, chosen.models, chosen.parameters)
    protocol = protocol or protocol_of(study_in(data))
    context = make_context(windows, protocol, decoder, settings, permutations)
    with output_folder(out, "leakage") as folder:
        audit = audit_leakage(context)
        write_audit(audit, folder)
    return audit
