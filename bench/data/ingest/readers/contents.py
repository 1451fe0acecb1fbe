"""What every reader is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from bench.data.ingest.readers.timeline import Timeline
from bench.data.recordings import Marker

# Clocks drift apart by far less than this share, and no sample is stamped later than this.
_MOST_DRIFT, _MOST_DELAY_SECONDS = 0.01, 0.5


@dataclass(frozen=True)
class Hints:
    """What a user may have to say because a file does not."""

    encoding: str | None = None  # of its text, if not the format's usual one
    sfreq: float | None = None  # of a table of samples, or an XDF stream
    stream: str = ""  # the name of the EEG stream in an XDF file
    event_column: str = ""  # the column of a table of samples that holds its events


@dataclass(frozen=True, eq=False)
class Contents:
    signal: Any  # MNE Raw or Epochs, with the events that MNE reads right
    # The other events, in seconds after the first sample: by the timeline's clock, if there is a timeline.
    markers: Sequence[Marker] = ()
    timeline: Timeline | None = None
    lost: Sequence[tuple[str, str]] = ()  # as in `Track`
    notes: Sequence[str] = ()


def true_rate(declared: float, timeline: Timeline, file: str) -> tuple[float, list[str]]:
    """The declared rate, unless the file's clock plainly shows another. Then that, with a note."""
    samples = timeline.stretches[-1].samples[-1]
    seconds = samples / timeline.rate
    if declared and abs(samples / declared - seconds) <= max(_MOST_DRIFT * seconds, _MOST_DELAY_SECONDS):
        return declared, []
    measured = float(f"{timeline.rate:.4g}")
    return measured, [
        f"{file} declares {declared:g} Hz, but its clock shows {measured:g} Hz, which was used."
    ]


def stem_of(path: PurePath) -> str:
    """`a`, for both `a.fif` and `a.fif.gz`."""
    return PurePath(path.name.removesuffix(".gz")).stem


def sibling(path: Path, suffix: str) -> Path | None:
    """The file of the same name with this suffix, in either case."""
    for spelling in (suffix.lower(), suffix.upper()):
        if path.with_suffix(spelling).is_file():
            return path.with_suffix(spelling)
    return None
