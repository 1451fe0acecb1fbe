"""`bench.gate`: yes or no, for CI."""

from pathlib import Path

from bench.audits.gate import GateResult, judge
from bench.audits.policy import Policy, load_policy
from bench.core.errors import InputError
from bench.core.hashing import file_digest


def gate(
    file: str | Path,
    policy: str | Path | Policy | None = None,
    *,
    zip: str | Path | None = None,
    baseline: str | Path | None = None,
    margin: float | None = None,
) -> GateResult:
    """Judge an audit under a policy, or a run against a baseline.

    Args:
        file: An audit.json or, with `baseline`, a result.json.
        policy: A TOML file, or "rules-only".
        zip: Fail unless the audit is of this very file.
        baseline: The result.json of the run to compare with.
        margin: The fall from the baseline that is accepted.

    Returns:
        Whether it `passed`, the `reasons` if not, and `notes`.

    Examples:
        >>> _ = bench.run("csp", data="simulated:subjects=3", out="run")
        >>> bench.gate("run/result.json", baseline="run/result.json").passed
        True
    """
    path = Path(file).expanduser()
    if baseline is not None:
        if policy is not None or zip is not None:
            raise InputError("--baseline compares runs, while --policy and --zip judge an audit. Choose one.")
        from bench.audits.regression import judge_against_baseline

        return judge_against_baseline(path, Path(baseline).expanduser(), margin)
    if margin is not None:
        raise InputError("--margin needs --baseline. Name the result.json to compare with.")
    path = path / "audit.json" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the audit.json of `bench audit` or `bench leakage`.")
    sha256 = None if zip is None else _sha256(Path(zip).expanduser())
    return judge(path.read_bytes(), load_policy(policy), sha256)


def _sha256(path: Path) -> str:
    if path.is_file():
        return file_digest(path)
    if not path.is_dir():
        raise InputError(f"{path} does not exist. Give the ZIP or the file that was audited.")
    from bench.sandbox.archive import content_digest

    return content_digest(path)
