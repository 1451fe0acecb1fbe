"""A finding: something that a reader must know before trusting a score."""

from dataclasses import dataclass
from typing import Literal

# A warning says that a score may not mean what it seems to. A note says what was done, or left out.
Severity = Literal["warning", "note"]


@dataclass(frozen=True)
class Finding:
    """Scripts and code branch on `code`, such as "order". People read `sentence`, which may be reworded."""

    code: str
    severity: Severity
    sentence: str
