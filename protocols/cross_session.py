"""A person's earlier sessions predict their later ones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from bench.core.text import abridged, counted
from bench.data.metadata import Metadata, natural_sorted
from bench.data.session_order import by_number_or_date, by_stage
from bench.protocols.folds import Fold, Protocol, fold_with_validation, rows_of
from bench.protocols.sessions import require_sessions, single_session_findings
from bench.results.finding import Finding

_MOST_ORDERS_NAMED = 3
_REASONS = {
    "names": "by their names",
    "listing": "as the source lists them",
    "alphabet": "as the source lists them, which is alphabetically",
}


class SessionOrder(NamedTuple):
    sessions: tuple[str, ...]  # the earliest first
    known_from: Literal["names", "listing", "alphabet"]


def session_order(metadata: Metadata, subject: str) -> SessionOrder:
    """Numbers and dates give the order. Other names are taken as the source lists them."""
    listed = list(dict.fromkeys(metadata.session[rows_of(metadata, subject)].tolist()))
    numbered = by_number_or_date(listed)
    if numbered is not None:
        return SessionOrder(tuple(numbered), "names")
    if listed != natural_sorted(listed):
        return SessionOrder(tuple(listed), "listing")
    # A folder lists its files alphabetically, so `post` comes before `pre` without having happened first.
    staged = by_stage(listed)
    if staged is not None:
        return SessionOrder(tuple(staged), "names")
    return SessionOrder(tuple(listed), "alphabet")


def cross_session(metadata: Metadata, seed: int) -> list[Fold]:
    """Predict each later session of a subject from that subject's earlier ones."""
    require_sessions(metadata, "cross-session")
    folds = []
    for subject in metadata.subjects:
        rows = rows_of(metadata, subject)
        sessions = session_order(metadata, subject).sessions
        for place in range(1, len(sessions)):
            earlier = rows[np.isin(metadata.session[rows], sessions[:place])]
            test = rows[metadata.session[rows] == sessions[place]]
            folds.append(fold_with_validation(metadata, f"{subject}/{sessions[place]}", earlier, test, seed))
    return folds


def _findings(metadata: Metadata, folds: Sequence[Fold]) -> list[Finding]:
    return [_direction_finding(metadata), *single_session_findings(metadata, folds)]


def _direction_finding(metadata: Metadata) -> Finding:
    subjects_in = defaultdict(list)
    for subject in metadata.subjects:
        order = session_order(metadata, subject)
        if len(order.sessions) > 1:
            subjects_in[order].append(subject)
    commonest_first = sorted(subjects_in, key=lambda order: -len(subjects_in[order]))
    described = [
        f"{' → '.join(order.sessions)} ({counted(len(subjects_in[order]), 'subject')}, "
        f"{_REASONS[order.known_from]})"
        for order in commonest_first
    ]
    sentence = (
        "Each session was tested after training on those before it, in the order "
        f"{abridged(described, _MOST_ORDERS_NAMED)}."
    )
    if all(order.known_from != "alphabet" for order in subjects_in):
        return Finding("session-order", "note", sentence)
    advice = "If they were recorded in another order, list them so in a manifest, or number them."
    return Finding("session-order", "warning", f"{sentence} {advice}")


PROTOCOL = Protocol(cross_session, separates="session", within_subjects=True, findings=_findings)
