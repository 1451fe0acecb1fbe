"""Whether the order of the trials gives their classes away."""

from dataclasses import dataclass

import numpy as np

from bench.data.metadata import Metadata, natural_codes
from bench.engine.screen.guessing import Guess, Scorer, against_shuffles, class_counts, vote_accuracy
from bench.engine.screen.ranks import ranks_among_equals
from bench.protocols.trials import first_rows_of_trials
from bench.results.finding import Finding

_LEAST_GAIN = 0.1  # of the way to a perfect score
_STAGES = 10  # into which a session is divided


@dataclass(frozen=True)
class OrderGuesses:
    """How well a trial's class follows from when it came, and from the trial before it."""

    by_position: list[Guess]
    by_previous_label: Guess

    @property
    def all(self) -> list[Guess]:
        return [*self.by_position, self.by_previous_label]


def order_guesses(metadata: Metadata) -> OrderGuesses | None:
    """Each predictor is learnt from the other subjects. None if no session holds two classes."""
    rows = first_rows_of_trials(metadata)
    classes = len(metadata.classes)
    label = metadata.label[rows]
    session = metadata.stream[rows]
    same_session = np.diff(session) == 0
    if not np.diff(label)[same_session].any():
        return None

    held_out = _held_out_groups(natural_codes(metadata.subject[rows]), session)
    context = natural_codes(metadata.context[rows])
    in_session = ranks_among_equals(session)
    in_run = ranks_among_equals(metadata.recording[rows])
    codes = {
        "position in the session": in_session,
        "stage of the session": _STAGES * in_session // np.bincount(session)[session],
        "position in the run": in_run * (context.max() + 1) + context,
    }
    scorers = {name: _held_out_scorer(code, held_out, classes) for name, code in codes.items()}

    def score_previous_label(label: np.ndarray) -> float:
        no_label = classes  # before a session's first trial
        previous = np.where(in_session > 0, np.roll(label, 1), no_label)
        code = context * (classes + 1) + previous
        return _held_out_scorer(code, held_out, classes)(label)

    scorers["the previous label"] = score_previous_label
    *by_position, by_previous_label = against_shuffles(scorers, label, session, _LEAST_GAIN)
    return OrderGuesses(by_position, by_previous_label)


def _held_out_groups(subject: np.ndarray, session: np.ndarray) -> np.ndarray:
    """With one subject, other sessions stand in for other subjects; with one session, other trials."""
    if subject.any():
        return subject
    if session.any():
        return session
    return np.arange(len(session))


def _held_out_scorer(code: np.ndarray, group: np.ndarray, classes: int) -> Scorer:
    """Guesses each trial's class from the trials of other groups that have the same code."""
    codes = int(code.max()) + 1
    # A cell is the trials of one group with one code.
    cell = group * codes + code
    if cell.max() < len(cell):  # few enough to keep the empty ones, which saves a sort
        cells = np.arange(cell.max() + 1)
    else:
        cells, cell = np.unique(cell, return_inverse=True)
    code_of_cell = cells % codes

    def score(label: np.ndarray) -> float:
        in_cell = class_counts(cell, label, classes, len(cells))
        in_all_groups = class_counts(code, label, classes, codes)[:, code_of_cell]
        return vote_accuracy(in_all_groups - in_cell, in_cell)

    return score


def order_finding(guesses: OrderGuesses | None, classes: int) -> Finding | None:
    """A warning that names the best predictor by position, and the previous label, if they are confounds."""
    if guesses is None:
        return None
    shown = []
    by_position = [guess for guess in guesses.by_position if guess.confounded]
    if by_position:
        shown.append(max(by_position, key=lambda guess: guess.score))
    if guesses.by_previous_label.confounded:
        shown.append(guesses.by_previous_label)
    if not shown:
        return None
    ways = " and ".join(f"{guess.score:.2f} from {guess.predictor}" for guess in shown)
    return Finding(
        "order",
        "warning",
        f"Order predicts the label without any signal: balanced accuracy is {ways}, where chance is "
        f"{1 / classes:.2f}. Drift or fatigue may pass for the task.",
    )
