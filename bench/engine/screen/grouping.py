"""Whether the classes coincide with subjects, sessions or recordings."""

import numpy as np

from bench.data.metadata import Metadata, natural_codes
from bench.engine.screen.guessing import Guess, Scorer, against_shuffles, class_counts, vote_accuracy
from bench.results.finding import Finding

_LEAST_GAIN = 0.3  # of the way to a perfect score: classes are often a little uneven across recordings


def grouping_guesses(metadata: Metadata) -> list[Guess]:
    """How well a window's subject, session or recording gives its class, the widest unit first."""
    units = {
        "subject": natural_codes(metadata.subject),
        "session": metadata.stream,
        "recording": metadata.recording,
    }
    scorers = {}
    wider_count = 1
    for name, unit in units.items():
        count = int(unit.max()) + 1
        # A unit says nothing new if it equals the wider one, or if each holds a single window.
        if wider_count < count < len(metadata):
            scorers[name] = _scorer(unit, count, len(metadata.classes))
        wider_count = count
    return against_shuffles(scorers, metadata.label, np.zeros(len(metadata)), _LEAST_GAIN)


def _scorer(unit: np.ndarray, count: int, classes: int) -> Scorer:
    def score(label: np.ndarray) -> float:
        counts = class_counts(unit, label, classes, count)
        return vote_accuracy(counts, counts)

    return score


def grouping_finding(guesses: list[Guess]) -> Finding | None:
    """A warning about the widest unit that coincides with the classes, if one does."""
    confounds = [guess for guess in guesses if guess.confounded]
    if not confounds:
        return None
    unit = confounds[0].predictor
    return Finding(
        "recording",
        "warning",
        f"Classes coincide with {unit}s: a window's {unit} gives its label with balanced accuracy "
        f"{confounds[0].score:.2f}. Any difference between {unit}s may pass for the task.",
    )
