"""Each session of a person, predicted from all their others."""

import numpy as np

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, fold_with_validation, rows_of
from bench.protocols.sessions import require_sessions, single_session_findings


def leave_one_session_out(metadata: Metadata, seed: int) -> list[Fold]:
    """Predict each session of a subject from that subject's other sessions, earlier or later."""
    require_sessions(metadata, "leave-one-session-out")
    folds = []
    for subject in metadata.subjects:
        rows = rows_of(metadata, subject)
        sessions = metadata.streams(rows)
        if len(sessions) == 1:
            continue
        for test in map(np.sort, sessions):
            name = f"{subject}/{metadata.session[test[0]]}"
            folds.append(fold_with_validation(metadata, name, np.setdiff1d(rows, test), test, seed))
    return folds


PROTOCOL = Protocol(
    leave_one_session_out, separates="session", within_subjects=True, findings=single_session_findings
)
