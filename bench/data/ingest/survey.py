"""A first pass over the headers, which settles the channels and the classes that all recordings share."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import mne

from bench.core.errors import InputError
from bench.core.files import cache_folder
from bench.core.text import abridged
from bench.data.ingest import channels
from bench.data.ingest.trials import Shape, class_of, find_trials, shapes, windows_per_trial
from bench.data.labels import check_events, class_map, event_key, spellings, tally
from bench.data.options import Options
from bench.data.recordings import Marker, Recording, Recordings, Track
from bench.data.windows import MODALITIES

MOST_BYTES = 64e9  # of stored windows
MOST_REPEATS = 25  # times that windows may repeat their recordings, once they take over a gigabyte


@dataclass(frozen=True)
class Layout:
    """What every recording is cut to."""

    channels: dict[str, tuple[str, ...]]  # by modality
    shapes: dict[str, Shape]
    classes: dict[str, str]  # by event key
    notes: list[str]


@dataclass
class _Header:
    recording: Recording
    kinds: dict[str, str]  # of every channel
    chosen: dict[str, list[str]]  # by modality
    events: Counter[Marker]  # without their times
    shapes: dict[str, Shape] = field(default_factory=dict)
    windows: int = 0
    seconds: float = 0.0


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
    except Exception as error:  # a damaged file can raise anything from inside a reader
        cause = " ".join(str(error).split()).rstrip(".") or "the file is damaged"
        raise InputError(
            f"{recording.name} cannot be read ({type(error).__name__}: {cause}). Repair it or leave it out."
        ) from error


def opened(recording: Recording, options: Options) -> dict[str, Track]:
    """The recording's tracks, EEG first, with tidy channel names and true channel types."""
    tracks = recording.open()
    for track in tracks.values():
        stored = track.signal.ch_names
        names = [channels.tidy(name) for name in channels.renamed(stored, options, recording.subject)]
        keys = Counter(channels.channel_key(name) for name in names)
        twins = [old for old, new in zip(stored, names, strict=True) if keys[channels.channel_key(new)] > 1]
        if twins:
            raise InputError(f"{abridged(twins)} name the same channel. Tell them apart with --rename.")
        track.signal.rename_channels(dict(zip(stored, names, strict=True)))
        types = dict(zip(names, track.signal.get_channel_types(), strict=True))
        mistyped = {
            name: kind for name in names if (kind := channels.kind_of(name, types[name])) != types[name]
        }
        track.signal.set_channel_types(mistyped, on_unit_change="ignore")
    return {modality: tracks[modality] for modality in MODALITIES if modality in tracks}


def kinds_of(track: Track) -> dict[str, str]:
    return dict(zip(track.signal.ch_names, track.signal.get_channel_types(), strict=True))


def survey(source: Recordings, options: Options, asked: Options) -> Layout:
    headers = [_header(each, options) for each in source.recordings[: 1 if source.uniform else None]]
    kinds = {name: kind for header in headers for name, kind in header.kinds.items()}
    channels.check_asked(kinds, options, source.name)
    classes, notes = _vocabulary(headers, options, asked, source.name)
    wanted = {modality for header in headers for modality in header.chosen}
    relevant = [header for header in headers if wanted & header.shapes.keys()]
    used = [header for header in relevant if header.windows]
    idle = [header.recording.name for header in relevant if not header.windows]
    if not wanted:
        raise InputError(
            f"{source.name} has no EEG or fNIRS channel. Choose from {abridged(list(kinds))} with --channels."
        )
    if not used:
        raise InputError(
            f"{source.name} gives no windows: {abridged(idle, 3)} has no usable event. "
            "Give each recording a label in a manifest, to cut it into consecutive windows."
        )
    if idle:
        notes.append(f"No event of any class is in {abridged(idle, 5)}.")
    names = _shared_channels(used, options)
    kept = {channels.channel_key(name) for each in names.values() for name in each}
    if not options.channels and (rest := [name for name in kinds if channels.channel_key(name) not in kept]):
        notes.append(f"Channels left out: {abridged([f'{name} ({kinds[name]})' for name in rest])}.")
    layout = Layout(names, {modality: used[0].shapes[modality] for modality in names}, classes, notes)
    _check_size(used, layout, len(source.recordings) / len(headers))
    return layout


def _header(recording: Recording, options: Options) -> _Header:
    with reading(recording):
        tracks = opened(recording, options)
        kinds = {name: kind for track in tracks.values() for name, kind in kinds_of(track).items()}
        chosen = {
            m: names for m, track in tracks.items() if (names := channels.chosen(kinds_of(track), options))
        }
        tracks = {modality: tracks[modality] for modality in chosen} or tracks
        modality, lead = next(iter(tracks.items()))
        # With a map, the second device's own codes count as found too.
        heard = [m for track in (tracks.values() if options.events else [lead]) for m in track.markers]
        markers = [Marker(0, recording.label)] if recording.label else heard
        events = Counter(replace(marker, onset=0, duration=0) for marker in markers)
        classes = class_map(options.events or {marker.name: marker.name for marker in events})
        trials = find_trials(recording, {modality: lead}, classes)
        sizes = shapes(tracks, options)
        counts = windows_per_trial(
            trials, bool(recording.label) and not lead.epoched, sizes[modality], options
        )
        seconds = lead.seconds * (len(lead.markers) if lead.epoched else 1)
        return _Header(
            recording, kinds, chosen, events, sizes, int(counts.sum()) + trials.dropped.total(), seconds
        )


def _vocabulary(
    headers: Sequence[_Header], options: Options, asked: Options, source: str
) -> tuple[dict[str, str], list[str]]:
    events = sum((header.events for header in headers), Counter())
    found: Counter[str] = Counter()
    for marker, count in events.items():
        found[marker.name] += count
    if not options.events:
        classes = spellings(found)
        merged = {name: n for name, n in found.items() if classes[event_key(name)] in found.keys() - {name}}
        return classes, [f"Respelled to match their class: {tally(merged)}."] if merged else []
    keys = {event_key(name) for marker in events for name in (marker.name, *marker.aliases)}
    check_events(asked.events or {}, found, keys, source)
    classes = class_map(options.events)
    ignored = {marker.name: found[marker.name] for marker in events if not class_of(marker, classes)}
    return classes, [
        f"Events without a class were not cut: {tally(ignored)}."
    ] if ignored and asked.events else []


def _shared_channels(headers: Sequence[_Header], options: Options) -> dict[str, tuple[str, ...]]:
    """The channels in the order and spelling of most recordings, which all must have."""
    keys = [
        {channels.channel_key(name): name for names in h.chosen.values() for name in names} for h in headers
    ]
    layouts = Counter(tuple((m, tuple(names)) for m, names in header.chosen.items()) for header in headers)
    usual = dict(layouts.most_common(1)[0][0])
    shared = set.intersection(*map(set, keys))
    lenient = channels.SHARED in [entry.casefold() for entry in options.channels or ()]
    if not shared or (not lenient and any(set(own) != shared for own in keys)):
        raise _mismatch(headers, keys, [name for names in usual.values() for name in names], len(shared))
    kept = {
        m: tuple(name for name in names if channels.channel_key(name) in shared) for m, names in usual.items()
    }
    return {modality: names for modality, names in kept.items() if names}


def _mismatch(
    headers: Sequence[_Header], keys: Sequence[Mapping[str, str]], usual: list[str], shared: int
) -> InputError:
    expected = {channels.channel_key(name): name for name in usual}
    recordings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for header, own in zip(headers, keys, strict=True):
        lacks = abridged([name for key, name in expected.items() if key not in own])
        adds = abridged([name for key, name in own.items() if key not in expected])
        if lacks or adds:
            difference = " and ".join(filter(None, [lacks and f"lacks {lacks}", adds and f"has {adds}"]))
            recordings[header.recording.subject, difference].append(header.recording.name)
    lines = [f"  subject {who} ({abridged(names, 2)}) {what}" for (who, what), names in recordings.items()]
    lines[20:] = [f"  and {len(lines) - 20} more"] if len(lines) > 20 else []
    keep = (
        f"keep the {shared} that all have with --channels shared, "
        if shared
        else "choose some with --channels, "
    )
    return InputError(
        f"The recordings differ in their channels. Most have {abridged(usual)}, but\n"
        + "\n".join(lines)
        + "\n"
        f"Map the names with --rename OLD=NEW,..., {keep}or leave recordings out with --subjects."
    )


def _check_size(headers: Sequence[_Header], layout: Layout, scale: float) -> None:
    """Refuse, before anything is allocated, windows that cannot be what the user meant."""
    windows = round(scale * sum(header.windows for header in headers))
    values = {m: (len(layout.channels[m]), shape.samples) for m, shape in layout.shapes.items()}
    size = 4 * windows * sum(count * samples for count, samples in values.values())
    length = max(shape.seconds for shape in layout.shapes.values())
    repeats = windows * length / (scale * sum(header.seconds for header in headers))
    free = shutil.disk_usage(cache_folder()).free
    if size > 1e9 and repeats > MOST_REPEATS:
        limit = f"and repeats each sample {repeats:,.0f} times, where the limit is {MOST_REPEATS}"
    elif size > min(free, MOST_BYTES):
        limit = (
            f"where the limit is {MOST_BYTES / 1e9:.0f} GB and the cache's disk has {free / 1e9:.1f} GB free"
        )
    else:
        return
    each = " + ".join(f"{count} channels x {samples:,} samples" for count, samples in values.values())
    raise InputError(
        f"{windows:,} windows of {length:g} s x {each} x 4 bytes is {size / 1e9:,.1f} GB, {limit}. "
        "Shorten --window, lower --rate, or choose fewer --events."
    )
