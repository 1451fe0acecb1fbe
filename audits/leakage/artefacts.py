"""`artefacts`: the eyes, muscle or the signal before the cue give the label."""

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.engine.artefacts.check import check_artefacts
from bench.engine.artefacts.findings import ADVICE, rivalry
from bench.engine.plan import Plan
from bench.engine.screen.purge import purge
from bench.protocols.registry import shares_training_data
from bench.results.controls import CONTROL_TITLES, Controls
from bench.stats.cells import cell_mean

ID = "artefacts"


def check(context: Context) -> CheckResult:
    """Whether the eyes, muscle or the signal before the cue score a good part of what the decoder does."""
    if "eeg" not in context.windows.geometry:
        return CheckResult(id=ID, status="skip", summary="The data has no EEG.", applicable=False)
    folds = purge(context.windows, context.folds).folds
    plan = Plan(context.protocol_name, folds, shares_training_data(folds, context.metadata), [])
    name, cells = context.decoder.name, context.cells(folds)
    controls = check_artefacts(context.windows, plan, {name: cells}, "balanced-accuracy")

    rivals = {code: control for code, control in controls.scores.items() if control.rivals}
    evidence = {
        "model": name,
        "score": round(cell_mean(cells), 4),
        "finding_codes": list(rivals),
        "controls": controls.model_dump(mode="json")["scores"],
        "skipped_controls": controls.skipped,
    }
    if not controls.scores:
        summary = _skips(controls).strip()
        return CheckResult(id=ID, status="skip", summary=summary, evidence=evidence, applicable=False)
    if rivals:
        summary = " ".join(rivalry(code, control) for code, control in rivals.items())
        advice = " ".join(ADVICE[code] for code in rivals)
        return CheckResult(id=ID, status="warn", summary=summary, evidence=evidence, advice=advice)
    scores = [f"{CONTROL_TITLES[code]} {control.score:.2f}" for code, control in controls.scores.items()]
    summary = (
        f"No control is both clearly above chance and close to {name}, which scores {cell_mean(cells):.2f}: "
        f"{', '.join(scores)}.{_skips(controls)}"
    )
    return CheckResult(id=ID, status="pass", summary=summary, evidence=evidence)


def _skips(controls: Controls) -> str:
    return "".join(f" No control for {CONTROL_TITLES[code]}. {why}" for code, why in controls.skipped.items())
