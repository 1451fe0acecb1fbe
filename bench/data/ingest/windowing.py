"""Recordings and the user's options to a source that the store can look up, or read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bench.core.errors import InputError
from bench.data.metadata import natural_sorted
from bench.data.options import Options, check_ids, parse_options
from bench.data.recordings import Recording, Recordings
from bench.data.store import Chunk, Source


def windowed(source: Recordings, given: Mapping[str, Any]) -> Source:
    """The recipe for the windows of these recordings, under the user's options."""
    asked = parse_options(given)
    options = parse_options({**source.defaults, **asked.model_dump(exclude_unset=True)})
    source = replace(source, recordings=_selected(source, options))

    def read() -> Iterable[Chunk]:
        from bench.data.ingest.cutting import cut_recordings  # imports MNE, which a stored source never needs

        return cut_recordings(source, options, asked)

    files = [path for recording in source.recordings for path in recording.files]
    listing = [[recording.name, recording.columns(), recording.label] for recording in source.recordings]
    # An event map's order is the class order, which sorted JSON keys would lose.
    classes = tuple(dict.fromkeys(asked.events.values())) if asked.events else source.classes
    return Source(
        name=source.name,
        read=read,
        files=list(dict.fromkeys(files)),
        settings=[listing, options.given(), asked.given(), source.settings, list(source.notes)],
        classes=classes,
    )


def _selected(source: Recordings, options: Options) -> list[Recording]:
    """The recordings of the subjects and sessions that were asked for."""
    recordings = list(source.recordings)
    subjects = natural_sorted(recording.subject for recording in recordings)
    check_ids("subject", _subjects_with_tables(options), subjects, source.name)
    check_ids("subject", options.subjects, subjects, source.name)
    if options.subjects:
        recordings = [recording for recording in recordings if recording.subject in options.subjects]
    sessions = natural_sorted(recording.session for recording in recordings)
    check_ids("session", options.sessions, sessions, source.name)
    if options.sessions:
        recordings = [recording for recording in recordings if recording.session in options.sessions]
    if not recordings:
        raise InputError(f"{source.name} lists no recordings. Check the path.")
    return recordings


def _subjects_with_tables(options: Options) -> list[str]:
    """The subjects that `rename` or `bad_channels` have a table for."""
    subjects = [subject for subject, entry in options.rename.items() if isinstance(entry, dict)]
    if isinstance(options.bad_channels, dict):
        subjects += list(options.bad_channels)
    return subjects
