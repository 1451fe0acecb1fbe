"""How a source describes its recordings. `ingest/cutting.py` is the one path from these to windows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.mne_objects import is_epoched
from bench.data.metadata import ID_COLUMNS


class NoUsableEvent(InputError):
    """No recording of a source has an event to cut a window at."""


@dataclass(frozen=True)
class Marker:
    onset: float  # seconds from the first sample of its own signal
    name: str
    duration: float = 0.0
    aliases: tuple[str, ...] = ()  # what else an event map may call it, such as its numeric code
    is_remark: bool = False  # an operator's comment, which is cut only if an event map names it


@dataclass(frozen=True, eq=False)
class Track:
    """One modality of one recording."""

    signal: Any  # MNE Raw, best not yet loaded, or Epochs; in volts or mol/L
    markers: Sequence[Marker]  # in time order; for Epochs, one per epoch
    notes: Sequence[str] = ()
    lost: Sequence[tuple[str, str]] = ()  # the name, if any, of each marker that was left out, and why
    paired: bool = False  # whether its markers match the other modality's one to one
    from_light: bool = False  # whether its haemoglobin was computed here, with the distances of its optodes

    @property
    def epoched(self) -> bool:
        return is_epoched(self.signal)

    @property
    def seconds(self) -> float:
        """The length of the recording, or of one epoch."""
        samples = len(self.signal.times) if self.epoched else self.signal.n_times
        return float(samples / self.signal.info["sfreq"])

    def origins(self, markers: np.ndarray) -> np.ndarray:
        """When the epoch of each of these markers begins. A continuous recording begins at 0."""
        if not self.epoched:
            return np.zeros(len(markers))
        return np.array([self.markers[index].onset + self.signal.tmin for index in markers])


@dataclass(frozen=True, eq=False)
class Recording:
    """One run of one subject. Listing recordings is cheap; only `open` touches a signal file."""

    name: str  # for messages
    open: Callable[[], Mapping[str, Track]]  # by modality
    files: Sequence[Path]  # every file that `open` depends on
    subject: str
    session: str = ""
    run: str = ""
    context: str = ""
    split: str = ""
    label: str = ""  # the class of the whole recording; without one it is cut at its events

    def columns(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in (*ID_COLUMNS, "split")}


@dataclass(frozen=True, eq=False)
class Recordings:
    """A source that has yet to be cut into windows."""

    name: str
    recordings: Sequence[Recording]
    defaults: Mapping[str, Any] = field(default_factory=dict)  # options, unless the user gives others
    classes: tuple[str, ...] = ()
    notes: Sequence[str] = ()
    settings: Any = None  # whatever else `open` and `recipe` depend on
    # A published filter: changes (modality, loaded Raw) in place and returns how far it looks ahead (s).
    recipe: Callable[[str, Any], float] | None = None
    # Take every window as it comes: zero-filled past the end, and with no repair of units or channels.
    verbatim: bool = False
    # All recordings share channels and event names, and are slow to open: look at the first one only.
    uniform: bool = False
    is_stored: bool = True  # if not, its windows are used as they are cut, and their number has no limit


def with_distinct_runs(recordings: Iterable[Recording]) -> list[Recording]:
    """Give each recording of a session its own run, since a run's windows are taken to share a clock."""
    seen: Counter[tuple[str, str, str]] = Counter()
    distinct = []
    for recording in recordings:
        ids = (recording.subject, recording.session, recording.run)
        seen[ids] += 1
        if not recording.run:
            run = str(seen[ids])
        elif seen[ids] == 1:
            run = recording.run
        else:
            run = f"{recording.run}.{seen[ids]}"
        distinct.append(replace(recording, run=run))
    return distinct
