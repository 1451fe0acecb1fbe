"""What `bench data` says of a source: its description, and what each session holds."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from bench.data.metadata import Metadata
from bench.data.windows import Description, Windows


class SessionSummary(BaseModel):
    """What one subject's session holds."""

    subject: str
    session: str
    runs: int
    contexts: list[str]
    splits: list[str]
    classes: dict[str, int]  # windows per class


class DataSummary(Description):
    """A description with the detail that `bench data` adds."""

    found: int  # windows, whether kept or dropped
    by_session: list[SessionSummary]
    file: Path | None = None  # the windows file, if one was written


def summarise(windows: Windows, file: Path | None = None) -> DataSummary:
    description, metadata = windows.description, windows.metadata
    dropped = sum(drop.windows for drop in description.dropped)
    sessions = [_session(metadata, rows) for rows in metadata.streams(np.arange(len(windows)))]
    return DataSummary(**dict(description), found=len(windows) + dropped, by_session=sessions, file=file)


def _session(metadata: Metadata, rows: np.ndarray) -> SessionSummary:
    counts = np.bincount(metadata.label[rows], minlength=len(metadata.classes))
    return SessionSummary(
        subject=metadata.subject[rows[0]],
        session=metadata.session[rows[0]],
        runs=len(np.unique(metadata.run[rows])),
        contexts=_distinct(metadata.context[rows]),
        splits=_distinct(metadata.split[rows]),
        classes=dict(zip(metadata.classes, counts.tolist(), strict=True)),
    )


def _distinct(ids: np.ndarray) -> list[str]:
    """The ids that are not empty, in the order in which they first appear."""
    return [name for name in dict.fromkeys(ids.tolist()) if name]
