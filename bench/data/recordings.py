"""How a source describes its recordings. `cutting.py` is the one path from these to windows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import natural_sorted
from bench.data.options import Options, check_ids, parse_options
from bench.data.store import Piece, Source


@dataclass(frozen=True)
class Marker:
    onset: float  # seconds from the first sample of its own signal
    name: str
    duration: float = 0.0
    aliases: tuple[str, ...] = ()  # what else an event map may call it, such as its numeric code


@dataclass(frozen=True, eq=False)
class Track:
    """One modality of one recording."""

    signal: Any  # MNE Raw, best not yet loaded, or Epochs; in volts or mol/L
    markers: Sequence[Marker]  # in time order; for Epochs, one per epoch
    notes: Sequence[str] = ()
    lost: Sequence[tuple[str, str]] = ()  # the name of each marker that the reader left out, and why
    paired: bool = False  # whether its markers match the other modality's one to one

    @property
    def epoched(self) -> bool:
        return hasattr(self.signal, "event_id")

    @property
    def seconds(self) -> float:
        """The length of the recording, or of one epoch."""
        samples = len(self.signal.times) if self.epoched else self.signal.n_times
        return float(samples / self.signal.info["sfreq"])

    def origins(self, markers: np.ndarray) -> np.ndarray:
        """When the stretch of signal that holds each of these markers begins."""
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
        return {name: getattr(self, name) for name in ("subject", "session", "run", "context", "split")}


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


def with_distinct_runs(recordings: Iterable[Recording]) -> list[Recording]:
    """Give each recording of a session its own run, since a run's windows are taken to share a clock."""
    taken: Counter[tuple[str, str, str]] = Counter()
    result = []
    for recording in recordings:
        place = (recording.subject, recording.session, recording.run)
        taken[place] += 1
        count = taken[place]
        run = str(count) if not recording.run else recording.run + (f".{count}" if count > 1 else "")
        result.append(replace(recording, run=run))
    return result


def windowed(source: Recordings, given: Mapping[str, Any]) -> Source:
    """The recipe for the windows of these recordings, under the user's options."""
    asked = parse_options(given)
    options = parse_options({**source.defaults, **asked.model_dump(exclude_unset=True)})
    source = replace(source, recordings=_selected(source, options))

    def read() -> Iterable[Piece]:
        from bench.data.ingest.cutting import pieces  # imports MNE, which a stored source never needs

        return pieces(source, options, asked)

    listing = [[each.name, each.columns(), each.label] for each in source.recordings]
    # An event map's order is the class order, which sorted JSON keys would lose.
    classes = tuple(dict.fromkeys(asked.events.values())) if asked.events else source.classes
    return Source(
        name=source.name,
        read=read,
        files=list(dict.fromkeys(path for each in source.recordings for path in each.files)),
        settings=[listing, options.given(), asked.given(), source.settings, list(source.notes)],
        classes=classes,
    )


def _selected(source: Recordings, options: Options) -> list[Recording]:
    recordings = list(source.recordings)
    subjects = natural_sorted(each.subject for each in recordings)
    own_tables = [name for name, entry in options.rename.items() if isinstance(entry, dict)]
    own_tables += list(options.bad_channels) if isinstance(options.bad_channels, dict) else []
    check_ids("subject", own_tables, subjects, source.name)
    for kind, asked in (("subject", options.subjects), ("session", options.sessions)):
        check_ids(kind, asked, natural_sorted(getattr(each, kind) for each in recordings), source.name)
        recordings = [each for each in recordings if asked is None or getattr(each, kind) in asked]
    if not recordings:
        raise InputError(f"{source.name} lists no recordings. Check the path.")
    return recordings
