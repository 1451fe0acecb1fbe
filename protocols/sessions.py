"""What the protocols that hold a session out have in common."""

from collections.abc import Sequence

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, subjects_of
from bench.results.finding import Finding


def require_sessions(metadata: Metadata, protocol: str) -> None:
    if not metadata.has_several_sessions:
        raise InputError(
            f"{protocol} needs a subject with two or more sessions, but each has one. "
            "Give the data a `session` column, or use --protocol loso or within-subject."
        )


def single_session_findings(metadata: Metadata, folds: Sequence[Fold]) -> list[Finding]:
    tested = subjects_of(metadata, np.concatenate([fold.test for fold in folds]))
    unscored = [subject for subject in metadata.subjects if subject not in tested]
    if not unscored:
        return []
    sentence = f"Subjects with a single session are not scored: {abridged(unscored)}."
    return [Finding("unscored-subjects", "warning", sentence)]
