"""A person's earlier sessions predict their later ones."""

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, fold_with_validation, rows_of


def cross_session(metadata: Metadata, seed: int) -> list[Fold]:
    """Predict each later session of a subject from that subject's earlier ones."""
    folds = []
    for subject in metadata.subjects:
        sessions = metadata.streams(rows_of(metadata, subject))
        for later in range(1, len(sessions)):
            name = f"{subject}/{metadata.session[sessions[later][0]]}"
            earlier = np.sort(np.concatenate(sessions[:later]))
            folds.append(fold_with_validation(metadata, name, earlier, np.sort(sessions[later]), seed))
    if not folds:
        raise InputError(
            "cross-session needs a subject with two or more sessions, but each has one. "
            "Give the data a `session` column, or use --protocol loso or within-subject."
        )
    return folds


PROTOCOL = Protocol(cross_session, separates="session")
