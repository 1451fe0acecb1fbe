"""What a decoder is: label-free features of one window, then an estimator that gives a predictor.

Feature functions and predictors are all that inference needs, and the packager copies their source. So
they use only the competition's libraries and each other, and their top-level names are unique.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from bench.data.metadata import Metadata
from bench.data.windows import Geometry, Windows


class TaskFacts(BaseModel, frozen=True):
    """What the experiment's design says of the task. Nothing here is learnt from signals or labels.

    Attributes:
        classes: Their names, in the order of the labels.
        paradigm: Such as "erp", if it is known.
        window_start: Seconds from the event to a window's first sample, if that is known.
        frequencies: Hz, of each class that flickers.
        positions: Of the EEG channels, in metres, in MNE's head frame.

    Examples:
        >>> TaskFacts(classes=("rest", "left"), frequencies={"left": 13}).frequencies["left"]
        13.0
    """

    classes: tuple[str, ...] = ()
    paradigm: str | None = None
    window_start: float | None = None
    frequencies: dict[str, float] = {}
    positions: dict[str, tuple[float, float, float]] = {}


class Layout(dict[str, Geometry]):
    """What a decoder is given: a dict of each modality's `Geometry`.

    Attributes:
        task: The facts of the task.

    Examples:
        >>> layout = Layout.of(bench.load("simulated:subjects=3"))
        >>> layout["eeg"].sfreq, layout.task.classes
        (120.0, ('task1', 'task2'))
    """

    def __init__(self, modalities: Mapping[str, Geometry], task: TaskFacts | None = None) -> None:
        super().__init__(modalities)
        self.task = TaskFacts() if task is None else task

    @classmethod
    def of(cls, windows: Windows) -> Self:
        facts = windows.description.model_dump(
            include={"paradigm", "window_start", "frequencies", "positions"}
        )
        return cls(windows.geometry, TaskFacts(classes=windows.metadata.classes, **facts))

    def only(self, modalities: Iterable[str]) -> "Layout":
        return Layout({modality: self[modality] for modality in modalities}, self.task)


@dataclass(frozen=True)
class Feature:
    """Something that is computed of each window alone, without labels, and once for all folds.

    Attributes:
        function: `function(x, **options)` maps raw (B, C, T) windows to (B, ...).
        modality: "eeg" or "fnirs".
        options: Its further arguments, as JSON values.

    Examples:
        >>> bench.Feature(np.var, "eeg", {"axis": -1})(np.ones((5, 3, 100))).shape
        (5, 3)
    """

    function: Callable[..., np.ndarray]
    modality: str
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        return self.function(windows, **self.options)


class Predictor:
    """A fitted decoder. Subclasses are dataclasses of arrays, dicts of arrays and JSON values.

    Examples:
        >>> from dataclasses import dataclass
        >>> @dataclass
        ... class Prior(bench.Predictor):
        ...     shares: np.ndarray
        ...
        ...     def predict_proba(self, features):
        ...         return np.tile(self.shares, (len(features["power"]), 1))
        >>> Prior(np.array([0.8, 0.2])).predict_proba({"power": np.ones((1, 3))})
        array([[0.8, 0.2]])
    """

    def reset(self) -> None:
        """Forget the session. Called before each session's first window."""

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """(B, classes) probabilities for the session's next B windows, as if they came one at a time."""
        raise NotImplementedError

    def choose_classes(self, probability: np.ndarray) -> np.ndarray:
        """(B,) classes for the windows that `predict_proba` has just answered. By default, the likeliest."""
        return probability.argmax(axis=1)

    def reads(self, feature: str) -> bool:
        """Whether `predict_proba` needs the feature of this name. A packaged decoder computes no others."""
        return True


class Rows:
    """One side of one fold, in recorded order. Features stay on disk until they are asked for.

    Attributes:
        names: Those of the features, as the decoder's `features` gave them.

    Examples:
        >>> def mean_power(rows):
        ...     return sum(rows.get("power", block).sum(axis=0) for block in rows.blocks()) / len(rows)
    """

    def __init__(
        self, features: Mapping[str, np.ndarray], rows: np.ndarray, metadata: Metadata | None = None
    ) -> None:
        self._features = features
        self._rows = rows
        self._metadata = metadata
        self.names = tuple(features)

    @property
    def metadata(self) -> Metadata:
        """Labels and ids of these rows alone. Test rows have none."""
        assert self._metadata is not None
        return self._metadata

    @property
    def label(self) -> np.ndarray:
        """(N,) class indices."""
        return self.metadata.label

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, name: str, index: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A copy of one feature for the rows at `index`."""
        return self._features[name][self._rows[index]]

    def shape(self, name: str) -> tuple[int, ...]:
        """The shape of one window's feature."""
        return self.get(name, slice(1)).shape[1:]

    def take(self, index: np.ndarray | slice) -> dict[str, np.ndarray]:
        """A copy of every feature for the rows at `index`."""
        return {name: self.get(name, index) for name in self.names}

    def subset(self, index: np.ndarray) -> "Rows":
        return Rows(self._features, self._rows[index], self.metadata.select(index))

    def with_features(self, features: Mapping[str, np.ndarray]) -> "Rows":
        """The same windows with other (N, ...) features."""
        return Rows(features, np.arange(len(self)), self._metadata)

    def blocks(self, size: int = 128) -> Iterator[slice]:
        """Slices that cover the rows, for work in bounded memory."""
        return (slice(first, first + size) for first in range(0, len(self), size))

    def sessions(self) -> list[np.ndarray]:
        """Each session's indices."""
        return self.metadata.streams(np.arange(len(self)))


class RemotePredictor(Predictor):
    """A fitted decoder in another process, which streams whole sessions there."""

    def stream(self, sessions: Sequence[Rows]) -> list[np.ndarray]:
        """Each session's (N, classes) probabilities, from fresh state and one window at a time."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Training:
    """All that a decoder's `fit` may see.

    Attributes:
        train: The training windows.
        validation: Those to stop early on. Empty unless the decoder `stops_early`.
        classes: How many classes there are.
        layout: The shape of each modality, and the facts of the task.
        seed: The source of all that is random in this fit.
        device: Where a network should train.

    Examples:
        >>> def class_means(training):
        ...     power = training.train.get("power")
        ...     return [power[training.train.label == k].mean(axis=0) for k in range(training.classes)]
    """

    train: Rows
    validation: Rows
    classes: int
    layout: Layout
    seed: int
    device: str = "cpu"
    curve: dict[str, list[float]] = field(default_factory=dict)  # losses by epoch, which a network fills in
    kept: dict[str, np.ndarray] = field(default_factory=dict)  # what `fit` leaves for `calibrate`


class Decoder(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """An unfitted decoder. Its fields are its parameters, and its docstring's first line is its summary.

    Give it `features` and `fit`. The page on extending bench has a whole one.

    Attributes:
        modalities: Those that it can read. It is given the ones that the data has.
        grid: Values of its parameters to select among. Put the simplest first, as ties go to it. They must
            not change the features.
        stops_early: Whether `fit` wants validation rows apart from its training rows.

    Examples:
        >>> class Ridge(bench.Decoder, frozen=True):
        ...     alpha: float = 1.0
        ...     grid = {"alpha": (10.0, 1.0)}
        >>> Ridge().candidates()
        [{'alpha': 10.0}, {'alpha': 1.0}]
    """

    modalities: ClassVar[tuple[str, ...]] = ("eeg",)
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    stops_early: ClassVar[bool] = False
    # Its work is in NumPy and uses no global state, so folds can be threads, which start at no cost.
    threaded: ClassVar[bool] = False
    most_training_windows: ClassVar[int | None] = None  # for a method whose cost grows with their square

    @property
    def stateful(self) -> bool:
        """Whether an answer depends on the session's earlier windows."""
        return False

    @property
    def brings_weights(self) -> bool:
        """Whether it may start from weights that were trained elsewhere, perhaps on the test subjects."""
        return False

    def features(self, layout: Layout) -> dict[str, Feature]:
        """The features to compute, by name. Raises InputError if the windows do not suit the decoder."""
        raise NotImplementedError

    def fit(self, training: Training) -> Predictor:
        raise NotImplementedError

    def calibrate(self, predictor: Predictor, training: Training, trials: Rows) -> Predictor | None:
        """`predictor`, which `fit` made of `training`, adapted to a new person's labelled trials.

        It must stay as it is, since every budget starts from it. None asks to be fitted again instead, on the
        training rows together with those trials, which are then weighted.
        """
        return None

    def described(self) -> dict[str, Any]:
        """The parameters, as results record them."""
        return dict(to_jsonable_python(self.model_dump(), fallback=repr))

    def candidates(self) -> list[dict[str, Any]]:
        """The grid's settings. A parameter that the user set is not searched."""
        grid = {name: values for name, values in self.grid.items() if name not in self.model_fields_set}
        return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    @classmethod
    def fit_each(cls, decoders: Sequence[Self], training: Training) -> Iterator[Predictor]:
        """Fit several settings to the same rows. Override it where they can share work."""
        return (decoder.fit(training) for decoder in decoders)


def balanced_weights(label: np.ndarray) -> np.ndarray:
    """(N,) weights with mean 1, under which every class counts equally."""
    counts = np.bincount(label)
    return len(label) / (np.count_nonzero(counts) * counts[label])
