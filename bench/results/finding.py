"""A finding: something that a reader must know before trusting a score."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, TypedDict

from pydantic import BaseModel, model_validator

# A warning says that a score may not mean what it seems to. A note says what was done, or left out.
Severity = Literal["warning", "note"]

# The code of a finding in a file that was written before findings had codes.
_UNCODED = "uncoded"


@dataclass(frozen=True)
class Finding:
    """Scripts and code branch on `code`, such as "order". People read `sentence`, which may be reworded."""

    code: str
    severity: Severity
    sentence: str


class HasFindings(BaseModel):
    """A result with findings, kept as three lists of equal length. Fill them with `finding_fields`."""

    findings: list[str] = []  # sentences
    finding_codes: list[str] = []
    finding_severities: list[Severity] = []

    @model_validator(mode="after")
    def _fill_missing_codes(self) -> Self:
        count = len(self.findings)
        if len(self.finding_codes) != count:
            self.finding_codes = [_UNCODED] * count
        if len(self.finding_severities) != count:
            self.finding_severities = ["warning"] * count
        return self

    @property
    def coded_findings(self) -> list[Finding]:
        columns = zip(self.finding_codes, self.finding_severities, self.findings, strict=True)
        return [Finding(code, severity, sentence) for code, severity, sentence in columns]


class FindingFields(TypedDict):
    findings: list[str]
    finding_codes: list[str]
    finding_severities: list[Severity]


def finding_fields(findings: Iterable[Finding]) -> FindingFields:
    """Keywords that give a result these findings, once each: `RunResult(..., **finding_fields(found))`."""
    distinct = list(dict.fromkeys(findings))
    return FindingFields(
        findings=[finding.sentence for finding in distinct],
        finding_codes=[finding.code for finding in distinct],
        finding_severities=[finding.severity for finding in distinct],
    )
