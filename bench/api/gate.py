"""`bench.gate`: yes or no, for CI."""

from pathlib import Path

from bench.audits.gate import GateResult, is_audit, judge
from bench.audits.policy import Policy, load_policy
from bench.core.errors import InputError
from bench.core.hashing import file_digest
from bench.submission.model_file import split_name


def gate(
    file: str | Path,
    policy: str | Path | Policy | None = None,
    *,
    zip: str | Path | None = None,
    baseline: str | Path | None = None,
    margin: float | None = None,
) -> GateResult:
    """Judge an audit under a policy, and an audit or a run against a baseline.

    Args:
        file: An audit.json, or its folder. With `baseline`, it may also be a result.json.
        policy: A TOML file, or "rules-only".
        zip: Fail unless the audit is of this very file, which may be any model's.
        baseline: The earlier result.json or audit.json to compare with.
        margin: The fall from the baseline that is accepted.

    Returns:
        Whether it `passed`, the `reasons` if not, and `notes`.

    Examples:
        >>> _ = bench.run("csp", data="simulated:subjects=3", out="run")
        >>> bench.gate("run/result.json", baseline="run/result.json").passed
        True
    """
    path = Path(file).expanduser()
    if baseline is None and margin is not None:
        raise InputError("--margin needs --baseline. Name the earlier result or audit to compare with.")
    if baseline is not None and not is_audit(_audit_file(path)):
        if policy is not None or zip is not None:
            raise InputError(f"--policy and --model judge an audit, and {path} is none. Leave them out.")
        return _judge_runs(path, Path(baseline).expanduser(), margin)
    path = _audit_file(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the audit.json of `bench audit` or `bench leakage`.")
    sha256 = None if zip is None else _sha256(split_name(zip)[0])
    verdict = judge(path.read_bytes(), load_policy(policy), sha256)
    if baseline is None:
        return verdict
    return verdict & _judge_audits(path, _audit_file(Path(baseline).expanduser()), margin)


def _audit_file(path: Path) -> Path:
    return path / "audit.json" if path.is_dir() else path


def _judge_runs(result: Path, baseline: Path, margin: float | None) -> GateResult:
    from bench.audits.regression import judge_against_baseline
    from bench.results.pairing import read_run

    return judge_against_baseline(read_run(result), read_run(baseline), margin)


def _judge_audits(audit: Path, baseline: Path, margin: float | None) -> GateResult:
    from bench.audits.regression import audit_as_run, judge_against_baseline

    earlier = audit_as_run(baseline)
    try:
        later = audit_as_run(audit)
    except InputError as error:  # such as a model that broke before it was scored
        return GateResult(passed=False, reasons=[f"There is no score to hold to the baseline. {error}"])
    return judge_against_baseline(later, earlier, margin)


def _sha256(path: Path) -> str:
    if path.is_file():
        return file_digest(path)
    if not path.is_dir():
        raise InputError(f"{path} does not exist. Give the model that was audited.")
    from bench.sandbox.archive import content_digest

    return content_digest(path)
