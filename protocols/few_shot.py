"""Leave one subject out, but for that subject's first few trials of each class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.protocols.calibration_findings import calibration_findings
from bench.protocols.cross_session import session_order
from bench.protocols.folds import Fold, Protocol, fold_with_validation, require_subjects, rows_of
from bench.protocols.trials import trial_numbers

FEW_SHOT = "few-shot"
USUAL_SHOTS = (0, 2, 5, 10)
_MOST_BUDGETS = 30  # each costs two fits in every fold


def parse_shots(typed: Any) -> tuple[int, ...]:
    """The budgets in rising order, from a number, a list or text such as "2,5". Zero is always among them."""
    if typed is None:
        return ()
    if isinstance(typed, str):
        parts = typed.strip("[]() ").replace(",", " ").split()
    elif isinstance(typed, Iterable):
        parts = [str(part) for part in typed]
    else:
        parts = [str(typed)]
    if not parts or not all(part.isdecimal() for part in parts):
        raise InputError(
            f"--shots {typed} is not usable. Give whole numbers of trials per class, as in --shots 0,2,5,10."
        )
    shots = sorted({0, *map(int, parts)})
    if len(shots) > _MOST_BUDGETS:
        raise InputError(f"--shots has {len(shots)} budgets. Keep it to {_MOST_BUDGETS}.")
    return tuple(shots)


@dataclass(frozen=True, eq=False)
class _Person:
    """One subject's windows, in the order of recording."""

    metadata: Metadata
    rows: np.ndarray
    shot: np.ndarray  # of each row: 1 for the first trial of its class, 2 for the second, ...

    def first_trials(self, shots: int) -> np.ndarray:
        return np.sort(self.rows[self.shot <= shots])

    def test_rows(self, shots: int) -> np.ndarray:
        """Those after the last calibration trial, or none if some class would go untested."""
        granted = self.shot <= shots
        usable = ~granted & ~self.metadata.overlaps(self.rows, self.rows[granted])
        after_all = np.arange(len(self.rows)) > np.flatnonzero(granted).max(initial=-1)
        parts = []
        for code in range(len(self.metadata.classes)):
            of_class = usable & (self.metadata.label[self.rows] == code)
            if not of_class.any():
                return self.rows[:0]
            # A class that was recorded before the others is over by then, and keeps its own later trials.
            later = of_class & after_all
            parts.append(self.rows[later if later.any() else of_class])
        return np.sort(np.concatenate(parts))

    def most_shots(self) -> int:
        """The largest budget that leaves something of every class to test; -1 if a class is missing."""
        trials = np.zeros(len(self.metadata.classes), dtype=int)
        np.maximum.at(trials, self.metadata.label[self.rows], self.shot)
        shots = int(trials.min()) - 1
        while shots > 0 and len(self.test_rows(shots)) == 0:
            shots -= 1
        return shots


def _person(metadata: Metadata, subject: str) -> _Person:
    rows = metadata.in_time_order(rows_of(metadata, subject))
    sessions = session_order(metadata, subject).sessions
    rows = np.concatenate([rows[metadata.session[rows] == session] for session in sessions])
    trial = trial_numbers(metadata, rows)
    shot = np.zeros(len(rows), dtype=int)
    for code in range(len(metadata.classes)):
        of_class = metadata.label[rows] == code
        shot[of_class] = np.unique(trial[of_class], return_inverse=True)[1] + 1
    return _Person(metadata, rows, shot)


def few_shot(metadata: Metadata, seed: int, shots: Sequence[int] = ()) -> list[Fold]:
    """Leave one subject out, then calibrate on their first trials of each class, for each of --shots."""
    require_subjects(metadata, 2, FEW_SHOT)
    people = {subject: _person(metadata, subject) for subject in metadata.subjects}
    most = [person.most_shots() for person in people.values()]
    shots = shots or _usual_shots(median_low(most))
    _require_trials(max(shots), max(most))
    folds = []
    for subject, person in people.items():
        test = person.test_rows(max(shots))
        if len(test):
            others = np.flatnonzero(metadata.subject != subject)
            fold = fold_with_validation(metadata, subject, others, test, seed)
            folds.append(replace(fold, calibration={count: person.first_trials(count) for count in shots}))
    return folds


def _usual_shots(most: int) -> list[int]:
    """The usual budgets that leave a typical subject, who could give `most`, about half for testing."""
    shots = [count for count in USUAL_SHOTS if count <= (most + 1) / 2]
    return shots if len(shots) > 1 else [0, 1]


def _require_trials(asked: int, most: int) -> None:
    if most < 0:
        raise InputError(
            f"{FEW_SHOT} calibrates on each class, but no subject has them all. Use --protocol loso."
        )
    if asked > most:
        remedy = f"Give --shots of at most {most}." if most else "Use --protocol loso."
        raise InputError(
            f"With {asked} trials of each class set aside for calibration, no subject has every class left "
            f"to test. Windows that slide within a trial count once. {remedy}"
        )


def few_shot_protocol(shots: Sequence[int]) -> Protocol:
    return replace(PROTOCOL, split=partial(few_shot, shots=shots))


PROTOCOL = Protocol(few_shot, within_subjects=True, findings=calibration_findings)
