"""What audit.json holds, for submissions and for data. Light to import, because the gate reads it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

Status = Literal["pass", "warn", "fail", "skip"]
Kind = Literal["submission", "leakage"]
# What a failure endangers: the competition's server and rules, live use only, or a study's conclusions.
Scope = Literal["server", "live", "data"]

SCOPE_TITLES: dict[Scope, str] = {
    "server": "Would break or cheat on the server",
    "live": "Would break in live use",
    "data": "Would make a score misleading",
}

# The checks that every audit of a kind must hold. An audit names any later ones in `also_required`, so that
# those which were made before a check existed still pass.
REQUIRED: dict[Kind, tuple[str, ...]] = {
    "submission": (
        "package",
        "contract",
        "responsiveness",
        "determinism",
        "streaming",
        "future-leakage",
        "session-isolation",
        "adversarial",
        "side-effects",
        "resources",
    ),
    "leakage": (
        "subject-overlap",
        "window-overlap",
        "duplicates",
        "session-leakage",
        "order-confound",
        "permutation",
        "inflation",
    ),
}


class CheckResult(BaseModel):
    """The outcome of one check. A check that could not have failed is a `skip`, never a `pass`.

    Attributes:
        id: The check's name. The audit fills it in.
        status: "pass", "warn", "fail" or "skip".
        summary: What was found, in a sentence or two.
        evidence: Figures for audit.json, as JSON values.
        advice: The likely cause of a failure, and its cure.
        reproducer: Python source that shows the failure again.

    Examples:
        >>> CheckResult(id="", status="fail", summary="3 answers changed.", evidence={"changed": 3}).status
        'fail'
    """

    id: str
    status: Status
    summary: str  # may quote a submission's own words, so it is always shown as text
    evidence: dict[str, Any] = {}
    advice: str = ""
    reproducer: str = ""
    scope: Scope = "server"
    # False on a `skip` whose question does not arise, such as sessions in data that has only one.
    # The gate accepts such a skip in a leakage audit; any other skip of a required check fails it.
    applicable: bool = True
    seconds: float = 0.0


class AuditResult(BaseModel):
    """One audit. Make it with `AuditResult.of`, which reaches the verdict."""

    format: Literal[1]
    kind: Kind = "submission"
    name: str = ""  # the model's file name, or the data source
    passed: bool
    zip_sha256: str | None = None  # of the ZIP, or of any other model's file
    seed: int
    checks: list[CheckResult] = Field(min_length=1)
    also_required: list[str] = []  # checks beside REQUIRED that must reach a verdict
    data: dict[str, Any] | None = None  # the `Description` of the windows used, if any
    # How the audit ran: geometry and confinement for a submission, the protocol for leakage.
    settings: dict[str, Any] = {}
    seconds: float = 0.0
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written; not saved

    @model_validator(mode="after")
    def _one_result_per_check(self) -> Self:
        ids = [check.id for check in self.checks]
        repeated = sorted({name for name in ids if ids.count(name) > 1})
        if repeated:
            raise ValueError(f"checks listed twice: {', '.join(repeated)}")
        return self

    @classmethod
    def of(cls, kind: Kind, checks: Sequence[CheckResult], **fields: Any) -> Self:
        """An audit passes if no check failed and every required one reached a verdict."""
        audit = cls(format=1, kind=kind, passed=False, checks=list(checks), **fields)
        audit.passed = not audit.failed and not audit.unsettled
        return audit

    @property
    def required(self) -> list[str]:
        return [*REQUIRED[self.kind], *self.also_required]

    @property
    def unsettled(self) -> list[str]:
        """The required checks that reached no verdict."""
        return [name for name in self.required if not self.settled(name)]

    @property
    def failed(self) -> list[CheckResult]:
        return [check for check in self.checks if check.status == "fail"]

    def check(self, name: str) -> CheckResult | None:
        return next((check for check in self.checks if check.id == name), None)

    def settled(self, name: str) -> bool:
        """Whether a check is present, and either ran or had no question to answer."""
        check = self.check(name)
        if check is None:
            return False
        return check.status != "skip" or (self.kind == "leakage" and not check.applicable)
