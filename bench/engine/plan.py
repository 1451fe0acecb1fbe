"""The folds of a run: made by its protocol, purged of leaks, and checked before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench.core.leases import lease
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.screen.findings import shared_units_finding
from bench.engine.screen.purge import screen
from bench.protocols.few_shot import FEW_SHOT, few_shot_protocol
from bench.protocols.folds import Fold, Protocol
from bench.protocols.registry import (
    check_folds,
    get_protocol,
    make_folds,
    protocol_name,
    shares_training_data,
)
from bench.results.finding import Finding

ProtocolLike = Any  # a name, a `Protocol`, a function of (metadata, seed), or a scikit-learn splitter


@dataclass(frozen=True, eq=False)
class Plan:
    protocol: str
    folds: list[Fold]
    refitted: bool  # folds share training data, so intervals must be widened
    findings: list[Finding]


def plan_folds(
    windows: Windows, protocol: ProtocolLike, seed: int, jobs: int | None = None, shots: Sequence[int] = ()
) -> Plan:
    """`shots` are the budgets, if the protocol is few-shot."""
    metadata = windows.metadata
    name = protocol_name(protocol)
    chosen = few_shot_protocol(shots) if shots and name == FEW_SHOT else get_protocol(protocol)
    folds = make_folds(chosen, metadata, seed)
    check_folds(folds, metadata)
    with lease(windows.folder):
        folds, findings = screen(windows, folds, chosen.separates, jobs)
    check_folds(folds, metadata)  # purging may have taken a class away
    findings += _protocol_findings(chosen, metadata, folds)
    return Plan(name, folds, shares_training_data(folds, metadata), findings)


def _protocol_findings(protocol: Protocol, metadata: Metadata, folds: list[Fold]) -> list[Finding]:
    findings = protocol.findings(metadata, folds) if protocol.findings else []
    # The screen has checked a promise to separate subjects. A protocol that makes none is checked here.
    if protocol.separates != "subject" and not protocol.within_subjects:
        shared = shared_units_finding(metadata, folds, "subject")
        if shared is not None:
            findings.append(shared)
    return findings
