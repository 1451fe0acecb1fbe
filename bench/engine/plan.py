"""The folds of a run: made by its protocol, purged of leaks, and checked before anything is fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.leases import lease
from bench.data.windows import Windows
from bench.engine.screen.purge import screen
from bench.protocols.folds import Fold, Protocol
from bench.protocols.registry import (
    check_folds,
    get_protocol,
    make_folds,
    protocol_name,
    shares_training_data,
)
from bench.results.finding import Finding

ProtocolLike = str | Protocol | Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Plan:
    protocol: str
    folds: list[Fold]
    refitted: bool  # folds share training data, so intervals must be widened
    findings: list[Finding]


def plan_folds(windows: Windows, protocol: ProtocolLike, seed: int) -> Plan:
    metadata, chosen = windows.metadata, get_protocol(protocol)
    folds = make_folds(chosen, metadata, seed)
    check_folds(folds, metadata)
    with lease(windows.folder):
        folds, findings = screen(windows, folds, chosen.separates)
    check_folds(folds, metadata)  # purging may have taken a class away
    tested = np.concatenate([fold.test for fold in folds])
    name = protocol_name(protocol)
    if name == "cross-session" and (absent := set(metadata.subjects) - set(metadata.subject[tested])):
        sentence = f"{len(absent)} subjects have a single session and are not scored."
        findings.append(Finding("unscored-subjects", "warning", sentence))
    return Plan(name, folds, shares_training_data(folds, metadata), findings)
