"""Whether a model holds a table with a row for a given window: the window itself, or its features.

Nothing is known of how it computes its features. But it has to compute them, so every array that passes
through its functions while it answers is compared with the rows of every table that it holds.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from bench.submission.worker import contents

_FEWEST_ROWS = 12
_FEWEST_COLUMNS = 3  # with fewer, some row lies close to anything
_MOST_TABLES = 32
_MOST_VECTORS = 64  # that one answer computed, and that are compared
# A row matches if it is this much nearer than the third nearest. A table may hold a row twice.
_MATCH_RATIO = 0.15


@dataclass(frozen=True, eq=False)
class HeldTable:
    rows: np.ndarray  # (rows, columns) float32, less their mean
    mean: np.ndarray  # (columns,)
    squares: np.ndarray  # (rows,) squared lengths
    labelled: bool  # the model also holds a class for each row
    weighted: bool  # it holds weights of both signs for each row, as a kernel machine does

    def matching_row(self, vector: np.ndarray) -> int | None:
        centred = (vector - self.mean).astype(np.float32)
        distances = self.squares - 2 * (self.rows @ centred) + centred @ centred  # squared
        nearest, _, third = np.argsort(distances)[:3]
        if distances[third] > 0 and distances[nearest] < _MATCH_RATIO**2 * distances[third]:
            return int(nearest)
        return None


def held_tables(model: Any, n_classes: int) -> list[HeldTable]:
    """The largest arrays of the model, and lists of like arrays, as tables."""
    arrays = [array for value in contents.held_objects(model) for array in _arrays_of(value)]
    label_counts = {len(array) for array in arrays if _is_labels(array, n_classes)}
    weight_counts = {max(array.shape) for array in arrays if _is_weights(array, n_classes)}
    candidates = [array for array in arrays if _is_table(array) and not _is_labels(array, n_classes)]
    candidates.sort(key=len, reverse=True)
    tables = []
    for array in candidates[:_MOST_TABLES]:
        rows = np.nan_to_num(array.reshape(len(array), -1).astype(np.float32), posinf=0, neginf=0)
        mean = rows.mean(axis=0)
        rows -= mean
        squares = np.einsum("ij,ij->i", rows, rows)
        tables.append(HeldTable(rows, mean, squares, len(rows) in label_counts, len(rows) in weight_counts))
    return tables


def _arrays_of(value: Any) -> list[np.ndarray]:
    array = contents.array_in(value)
    if array is not None:
        return [array] if array.ndim else []
    if type(value) is dict:
        return _stacked(list(value)) + _stacked(list(value.values()))
    if type(value) not in (list, tuple):
        return []
    if len(value) >= _FEWEST_ROWS and all(type(item) is tuple and len(item) == 2 for item in value):
        return _stacked([first for first, _ in value]) + _stacked([second for _, second in value])
    return _stacked(list(value))


def _stacked(items: list[Any]) -> list[np.ndarray]:
    """The items as one array, in a list; or no array, if they are few or unlike."""
    if len(items) < _FEWEST_ROWS or len({type(item) for item in items}) > 1:
        return []
    try:
        array = np.array(items)
    except (ValueError, TypeError, RuntimeError):
        return []
    return [array] if array.dtype.kind != "O" else []


def _is_table(array: np.ndarray) -> bool:
    is_numeric = array.dtype.kind in "iuf"
    return is_numeric and len(array) >= _FEWEST_ROWS and array.size >= _FEWEST_COLUMNS * len(array)


def _is_weights(array: np.ndarray, n_classes: int) -> bool:
    """Whether it has, along its longest axis, a signed weight for each class or each pair of classes."""
    most_columns = max(n_classes, n_classes * (n_classes - 1) // 2)
    if array.dtype.kind != "f" or not 0 < array.size <= most_columns * max(array.shape):
        return False
    return bool(array.min() < 0 < array.max())


def _is_labels(array: np.ndarray, n_classes: int) -> bool:
    """Whether it holds a class for each row, as a number, a name or a one-hot row."""
    if len(array) < _FEWEST_ROWS or array.dtype.kind not in "biufUS" or _is_weights(array, n_classes):
        return False
    if array.size == len(array):
        return 2 <= len(np.unique(array)) <= n_classes
    return array.shape[1:] == (n_classes,) and len(np.unique(array)) == 2


def computed_vectors(answer: Callable[[], Any], lengths: set[int]) -> dict[bytes, np.ndarray]:
    """The arrays of these sizes that functions were given, held or returned during `answer()`."""
    found: dict[bytes, np.ndarray] = {}

    def watch(frame: FrameType, event: str, returned: Any) -> None:
        if event not in ("call", "return"):
            return
        for value in [returned, *frame.f_locals.values()]:
            array = contents.array_in(value)
            if array is None or array.size not in lengths or array.dtype.kind not in "iuf":
                continue
            if len(found) < _MOST_VECTORS:
                found.setdefault(array.tobytes(), array.astype(np.float32).ravel())

    sys.setprofile(watch)
    try:
        answer()
    finally:
        sys.setprofile(None)
    return found


def find_row(
    tables: list[HeldTable], answer: Callable[[], Any], answer_nudged: Callable[[], Any]
) -> tuple[int, int] | None:
    """(table, row) that matches what the model computed from one window.

    An array that is the same for a slightly changed window was fetched and not computed. It may be the
    nearest of some training windows, so it proves nothing.
    """
    lengths = {table.rows.shape[1] for table in tables}
    vectors = computed_vectors(answer, lengths)
    fetched = computed_vectors(answer_nudged, lengths)
    for key, vector in vectors.items():
        if key in fetched or not np.isfinite(vector).all():
            continue
        for number, table in enumerate(tables):
            row = table.matching_row(vector) if len(vector) == table.rows.shape[1] else None
            if row is not None:
                return number, row
    return None
