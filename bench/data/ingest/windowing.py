"""Recordings and the user's options to a source that the store can look up, or read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.identifiers import check_spellings
from bench.data.labels import class_order
from bench.data.metadata import natural_sorted
from bench.data.options import DEFAULT_RATE, Options, check_ids, parse_options
from bench.data.paradigms import usual_options
from bench.data.recordings import Recording, Recordings
from bench.data.store import Chunk, Source


def windowed(source: Recordings, given: Mapping[str, Any]) -> Source:
    """The recipe for the windows of these recordings, under the user's options."""
    # Frequencies change no sample, so they are no part of the recipe.
    asked = parse_options({name: value for name, value in given.items() if name != "frequencies"})
    options = _with_defaults(asked, source)
    source = replace(source, recordings=_selected(source, options))

    def read() -> Iterable[Chunk]:
        from bench.data.ingest.cutting import cut_recordings  # imports MNE, which a stored source never needs

        return cut_recordings(source, options, asked)

    all_files = (path for recording in source.recordings for path in recording.files)
    file_numbers = {path: number for number, path in enumerate(dict.fromkeys(all_files))}
    listing = []
    for recording in source.recordings:
        # Recordings may share files, so the key says which files are whose.
        numbers = [file_numbers[path] for path in recording.files]
        listing.append([recording.name, recording.columns(), recording.label, numbers])
    # An event map's order is the class order, which sorted JSON keys would lose.
    classes = class_order(asked.events) if asked.events else source.classes
    return Source(
        name=source.name,
        read=read,
        files=list(file_numbers),
        settings=[listing, options.given(), asked.given(), source.settings, list(source.notes)],
        classes=classes,
        preprocessing=options.preprocessing(),
        signal_files=_signal_files(source.recordings),
        runs_users_code=any(map(_is_users, [source.recipe, *(each.open for each in source.recordings)])),
    )


def _is_users(function: Any) -> bool:
    while isinstance(function, partial):
        function = function.func
    return function is not None and not getattr(function, "__module__", "").startswith("bench.")


def _signal_files(recordings: Iterable[Recording]) -> dict[str, list[Path]]:
    """By subject, each recording's largest file. Small ones, such as lists of channels, recur anywhere."""
    files: dict[str, list[Path]] = {}
    for recording in recordings:
        if recording.files:
            largest = max(recording.files, key=_size)
            files.setdefault(recording.subject, []).append(largest)
    return files


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0  # the store says what is missing


def _with_defaults(asked: Options, source: Recordings) -> Options:
    """What the user asked for comes first, then the dataset's defaults, then the paradigm's."""
    settled = {**source.defaults, **asked.model_dump(exclude_unset=True)}
    usual = usual_options(asked.paradigm, settled)
    if "rate" in usual:
        usual["rate_fnirs"] = DEFAULT_RATE["fnirs"]  # or fNIRS on its own would take the EEG's rate
    options = usual | settled
    for band in ("band", "band_fnirs"):
        if not any(options.get(band, ())):
            options.pop(band, None)  # both sides are open
    return parse_options(options)


def _selected(source: Recordings, options: Options) -> list[Recording]:
    """The chosen recordings, once the source's ids have passed their checks."""
    check_spellings([(each.subject, each.session) for each in source.recordings], source.name)
    subjects = natural_sorted(each.subject for each in source.recordings)
    check_ids("subject", _subjects_with_tables(options), subjects, source.name)
    recordings = chosen_recordings(source, options)
    if not recordings:
        raise InputError(f"{source.name} lists no recordings. Check the path.")
    return recordings


def chosen_recordings(source: Recordings, options: Options) -> list[Recording]:
    """The recordings of the subjects and sessions that were asked for."""
    recordings = list(source.recordings)
    for kind, asked in (("subject", options.subjects), ("session", options.sessions)):
        if asked:
            present = natural_sorted(getattr(each, kind) for each in recordings)
            check_ids(kind, asked, present, source.name)
            recordings = [each for each in recordings if getattr(each, kind) in asked]
    return recordings


def _subjects_with_tables(options: Options) -> list[str]:
    """The subjects that `rename` or `bad_channels` have a table for."""
    subjects = [subject for subject, entry in options.rename.items() if isinstance(entry, dict)]
    if isinstance(options.bad_channels, dict):
        subjects += list(options.bad_channels)
    return subjects
