"""Opening a recording, with the user's channel names and with errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mne

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest import channels
from bench.data.ingest.mne_objects import is_epoched, kinds_of
from bench.data.options import Options
from bench.data.recordings import Recording, Track
from bench.data.windows import MODALITIES

_SAMPLES_PREVIEWED = 1000  # in which an electrode shows that it is one


@contextmanager
def reading(recording: Recording) -> Iterator[None]:
    """Quieten MNE, and name the recording in whatever goes wrong."""
    try:
        with mne.use_log_level("ERROR"):
            yield
    except InputError as error:
        raise InputError(f"{recording.name}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # a reader can raise anything
        raise InputError(f"{recording.name} cannot be read{_cause_and_remedy(error)}") from error


def _cause_and_remedy(error: Exception) -> str:
    """MNE often wraps the error that says what is wrong in one of its own."""
    for cause in (error, error.__cause__, error.__context__):
        if isinstance(cause, UnicodeError):
            return (
                f": its text is not in {getattr(cause, 'encoding', 'this encoding')}. "
                "Name its encoding with --encoding, such as latin-1."
            )
        if isinstance(cause, ModuleNotFoundError):
            return f" without the package {cause.name}. Install it with pip."
        if isinstance(cause, OSError) and cause.filename:
            return f": {cause.filename}: {cause.strerror}. Check that it was copied with its side files."
    said = " ".join(str(error).split()).rstrip(".") or "no reason given"
    return (
        f" ({type(error).__name__}: {said}). If its own program opens it, export it from there as EDF or "
        "BrainVision. If not, copy it again or leave it out."
    )


def open_tracks(recording: Recording, options: Options) -> dict[str, Track]:
    """The recording's tracks, EEG first, with tidy channel names and true channel types."""
    tracks = recording.open()
    for track in tracks.values():
        _rename_channels(track.signal, recording.subject, options)
        _correct_kinds(track.signal)
        _mark_unnamed_triggers(track.signal)
    return {modality: tracks[modality] for modality in MODALITIES if modality in tracks}


def _rename_channels(signal: Any, subject: str, options: Options) -> None:
    mapped = channels.renamed(signal.ch_names, options, subject)
    new_names = {old: channels.tidy(new) for old, new in zip(signal.ch_names, mapped, strict=True)}
    clashing = channels.clashing(signal.ch_names, list(new_names.values()))
    if clashing:
        raise InputError(f"{abridged(clashing)} name the same channel. Tell them apart with --rename.")
    signal.rename_channels(new_names)


def _correct_kinds(signal: Any) -> None:
    corrections = {}
    for name, declared in kinds_of(signal).items():
        kind = channels.kind_of(name, declared)
        if kind != declared:
            corrections[name] = kind
    signal.set_channel_types(corrections, on_unit_change="ignore")


def _mark_unnamed_triggers(signal: Any) -> None:
    """Tell by their samples the triggers and clocks that are declared as EEG, under names such as Ch65."""
    eeg = [name for name, kind in kinds_of(signal).items() if kind == "eeg"]
    unplaced = [name for name in eeg if not channels.is_position(name)]
    if not unplaced:
        return
    if is_epoched(signal):
        beginnings = signal.get_data(unplaced, item=0)[0]
    else:
        beginnings = signal.get_data(unplaced, stop=_SAMPLES_PREVIEWED)
    triggers = []
    for name, beginning in zip(unplaced, beginnings, strict=True):
        is_suspect = beginning.min() == beginning.max() or channels.is_digital(beginning)
        if is_suspect and channels.is_digital(signal.get_data([name])[..., 0, :]):
            triggers.append(name)
    if len(triggers) < len(eeg) / 2:  # or else they are the signal
        signal.set_channel_types(dict.fromkeys(triggers, "stim"), on_unit_change="ignore")
