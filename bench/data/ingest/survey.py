"""A first pass over the headers, which settles the channels and the classes that all recordings share."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bench.core.errors import InputError
from bench.core.files import cache_folder
from bench.core.text import abridged
from bench.data.ingest import channels
from bench.data.ingest.mne_objects import kinds_of
from bench.data.ingest.opening import open_tracks, reading
from bench.data.ingest.trials import WindowTiming, class_of, find_trials, window_timings, windows_per_trial
from bench.data.labels import ClassMap, tally
from bench.data.options import Options
from bench.data.preprocessing.preparation import AVERAGE, Preparation, name_of_filters
from bench.data.recordings import Marker, NoUsableEvent, Recording, Recordings, Track
from bench.data.store import GIGABYTE, MOST_BYTES
from bench.data.windows import DataWarning

MOST_REPEATS = 25  # times that windows may repeat their recordings, once they take over a gigabyte
_MOST_DIFFERENCES_LISTED = 20


@dataclass(frozen=True)
class CuttingPlan:
    """What every recording of a source is cut to."""

    channels: dict[str, tuple[str, ...]]  # by modality
    timings: dict[str, WindowTiming]  # by modality
    classes: ClassMap
    notes: list[str]
    warnings: list[DataWarning]
    preparation: Preparation

    @property
    def bytes_per_window(self) -> int:
        values = sum(
            len(self.channels[modality]) * self.timings[modality].samples for modality in self.channels
        )
        return 4 * values  # float32


@dataclass(frozen=True)
class _Header:
    """What is known of a recording before its signal is loaded."""

    recording: Recording
    kinds: dict[str, str]  # of every channel
    chosen: dict[str, list[str]]  # the channels to keep, by modality
    events: Counter[Marker]  # without their times
    timings: dict[str, WindowTiming]
    windows: int  # found, whether they will be kept or dropped
    seconds: float
    epoched: bool

    @property
    def chosen_by_key(self) -> dict[str, str]:
        return {channels.channel_key(name): name for names in self.chosen.values() for name in names}


def survey(source: Recordings, options: Options, asked: Options) -> CuttingPlan:
    """`asked` holds the options that the user gave, without the source's defaults."""
    inspected = source.recordings[:1] if source.uniform else source.recordings
    headers = [_header(recording, options) for recording in inspected]
    kinds = {name: kind for header in headers for name, kind in header.kinds.items()}
    # A bad channel that the user did not name here, such as a packaged model's, need not be present.
    channels.check_asked(kinds, options.model_copy(update={"bad_channels": asked.bad_channels}), source.name)
    events: Counter[Marker] = Counter()
    for header in headers:
        events.update(header.events)
    classes, notes = _vocabulary(events, options, asked, source.name)
    modalities = {modality for header in headers for modality in header.chosen}
    if not modalities:
        raise channels.nothing_chosen(kinds, source.name)
    relevant = [header for header in headers if modalities & header.timings.keys()]
    used = [header for header in relevant if header.windows]
    eventless = [header.recording.name for header in relevant if not header.windows]
    if not used:
        raise NoUsableEvent(
            f"{source.name} gives no windows: {abridged(eventless, 3)} has no usable event. "
            "Give each recording a label in a manifest, to cut it into consecutive windows. "
            "Or name a table of its events under `events`, or its trigger channel with --event-column."
        )
    if eventless:
        notes.append(f"No event of any class is in {abridged(eventless, 5)}.")
    shared = _shared_channels(used, options)
    left_out = channels.absent_from([name for names in shared.values() for name in names], kinds)
    if left_out and not options.channels:
        notes.append(channels.left_out_note(left_out, kinds))
    timings = {modality: used[0].timings[modality] for modality in shared}
    warnings = classes.merged_spellings(_by_name(events))
    preparation = _preparation(source, used, timings, classes, options)
    plan = CuttingPlan(shared, timings, classes, notes, warnings, preparation)
    if source.is_stored:
        _check_size(used, plan, recordings_per_header=len(source.recordings) / len(headers))
    return plan


def _preparation(
    source: Recordings,
    headers: Sequence[_Header],
    timings: Mapping[str, WindowTiming],
    classes: ClassMap,
    options: Options,
) -> Preparation:
    """Tables by subject are left out of the record, since they say nothing of a new person."""
    markers = [marker for header in headers if not header.recording.label for marker in header.events]
    events = {marker.name: class_of(marker, classes) for marker in markers if class_of(marker, classes)}
    if events and options.events:
        events = options.events  # which may name them by their codes
    reference = channels.reference_channels(options)
    is_average = bool(options.reference) and not reference
    eog = {name for header in headers for name, kind in header.kinds.items() if kind == "eog"}
    not_eeg = {
        name for header in headers for name in header.chosen.get("eeg", ()) if header.kinds[name] != "eeg"
    }
    return Preparation(
        from_epochs=any(header.epoched for header in headers),
        rename={old: new for old, new in options.rename.items() if isinstance(new, str)},
        bad_channels=channels.bad_everywhere(options),
        published_filters=name_of_filters(source.recipe),
        verbatim=source.verbatim,
        reference=[AVERAGE] if is_average else reference,
        averaged=_averaged(headers, options) if is_average else [],
        not_referenced=sorted(eog | not_eeg) if options.reference else [],
        events=events,
        start={modality: timing.start for modality, timing in timings.items()},
        **options.model_dump(
            include={"rescale", "notch", "band", "band_fnirs", "span", "step", "baseline", "reject"}
        ),
    )


def _averaged(headers: Sequence[_Header], options: Options) -> list[str]:
    """The channels of an average reference, if they are the same in every recording."""
    by_recording = []
    for header in headers:
        eeg = [name for name, kind in header.kinds.items() if kind == "eeg"]
        by_recording.append(channels.absent_from(channels.bad_everywhere(options), eeg))
    distinct = {frozenset(map(channels.channel_key, names)) for names in by_recording}
    return by_recording[0] if len(distinct) == 1 else []


def _header(recording: Recording, options: Options) -> _Header:
    with reading(recording):
        tracks = open_tracks(recording, options)
        kinds: dict[str, str] = {}
        chosen = {}
        for modality, track in tracks.items():
            track_kinds = kinds_of(track.signal)
            kinds |= track_kinds
            names = channels.chosen(track_kinds, options)
            if names:
                chosen[modality] = names
        if chosen:
            tracks = {modality: tracks[modality] for modality in chosen}
        events = _event_counts(recording, list(tracks.values()), options)
        found = _by_name(events)
        classes = ClassMap.typed(options.events, found) if options.events else ClassMap.found(found)
        modality, lead = next(iter(tracks.items()))
        trials = find_trials(recording, {modality: lead}, classes)
        timings = window_timings(tracks, options)
        windows = int(windows_per_trial(trials, timings[modality], options).sum()) + trials.dropped.total()
        epoch_count = len(lead.markers) if lead.epoched else 1
        return _Header(
            recording, kinds, chosen, events, timings, windows, epoch_count * lead.seconds, lead.epoched
        )


def _event_counts(recording: Recording, tracks: Sequence[Track], options: Options) -> Counter[Marker]:
    if recording.label:
        return Counter([Marker(0, recording.label)])
    # An event map may name the second device's codes too. Without one, they would be classes of no window.
    counted = tracks if options.events else tracks[:1]
    return Counter(replace(marker, onset=0, duration=0) for track in counted for marker in track.markers)


def _by_name(events: Mapping[Marker, int]) -> Counter[str]:
    found: Counter[str] = Counter()
    for marker, count in events.items():
        found[marker.name] += count
    return found


def _vocabulary(
    events: Mapping[Marker, int], options: Options, asked: Options, source: str
) -> tuple[ClassMap, list[str]]:
    """The class of each event, and notes on the events that have none."""
    found = _by_name(events)
    notes = []
    if options.events:
        aliases = [alias for marker in events for alias in marker.aliases]
        classes = ClassMap.typed(options.events, [*found, *aliases])
        if asked.events:
            classes.check_all_occur(found, source, aliases)
            ignored = {marker.name: found[marker.name] for marker in events if not class_of(marker, classes)}
            if ignored:
                notes.append(f"Events without a class were not cut: {tally(ignored)}.")
        return classes, notes
    named_by_events = {marker.name for marker in events if not marker.is_remark}
    remarks = {name: count for name, count in found.items() if name not in named_by_events}
    if remarks:
        notes.append(f"Comments that are cut only if --events names them: {tally(remarks)}.")
    return ClassMap.found(found - Counter(remarks)), notes


def _shared_channels(headers: Sequence[_Header], options: Options) -> dict[str, tuple[str, ...]]:
    """By modality, the channels in the order and spelling of most recordings, which all must have."""
    usual = _commonest_choice(headers)
    keys_by_recording = [set(header.chosen_by_key) for header in headers]
    shared_keys = set.intersection(*keys_by_recording)
    all_alike = all(keys == shared_keys for keys in keys_by_recording)
    may_differ = channels.asks_for_shared(options)
    if not shared_keys or not (all_alike or may_differ):
        raise _mismatch(headers, [name for names in usual.values() for name in names], len(shared_keys))
    shared = {}
    for modality, names in usual.items():
        kept = tuple(name for name in names if channels.channel_key(name) in shared_keys)
        if kept:
            shared[modality] = kept
    return shared


def _commonest_choice(headers: Sequence[_Header]) -> Mapping[str, Sequence[str]]:
    choices: Counter[tuple[tuple[str, tuple[str, ...]], ...]] = Counter()
    for header in headers:
        choice = tuple((modality, tuple(names)) for modality, names in header.chosen.items())
        choices[choice] += 1
    commonest, _ = choices.most_common(1)[0]
    return dict(commonest)


def _mismatch(headers: Sequence[_Header], usual: list[str], shared_count: int) -> InputError:
    """The error that lists, by subject, how recordings differ from the usual channels."""
    recordings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for header in headers:
        difference = _difference(list(header.chosen_by_key.values()), usual)
        if difference:
            recordings[header.recording.subject, difference].append(header.recording.name)
    lines = [
        f"  subject {subject} ({abridged(names, 2)}) {difference}\n"
        for (subject, difference), names in recordings.items()
    ]
    listing = "".join(lines[:_MOST_DIFFERENCES_LISTED])
    if len(lines) > _MOST_DIFFERENCES_LISTED:
        listing += f"  and {len(lines) - _MOST_DIFFERENCES_LISTED} more\n"
    if shared_count:
        remedy = f"keep the {shared_count} that all have with --channels shared"
    else:
        remedy = "choose some with --channels"
    return InputError(
        f"The recordings differ in their channels. Most have {abridged(usual)}, but\n{listing}"
        f"Map the names with --rename OLD=NEW,..., {remedy}, or leave recordings out with --subjects."
    )


def _difference(names: Sequence[str], usual: Sequence[str]) -> str:
    lacking = channels.absent_from(names, usual)
    extra = channels.absent_from(usual, names)
    parts = []
    if lacking:
        parts.append(f"lacks {abridged(lacking)}")
    if extra:
        parts.append(f"has {abridged(extra)}")
    return " and ".join(parts)


def _check_size(headers: Sequence[_Header], plan: CuttingPlan, recordings_per_header: float) -> None:
    """Refuse, before anything is allocated, windows that cannot be what the user meant."""
    windows = round(recordings_per_header * sum(header.windows for header in headers))
    recorded_seconds = recordings_per_header * sum(header.seconds for header in headers)
    window_seconds = max(timing.seconds for timing in plan.timings.values())
    size = windows * plan.bytes_per_window
    repeats = windows * window_seconds / recorded_seconds
    free = shutil.disk_usage(cache_folder()).free
    if size > GIGABYTE and repeats > MOST_REPEATS:
        limit = f"and repeats each sample {repeats:,.0f} times, where the limit is {MOST_REPEATS}"
    elif size > min(free, MOST_BYTES):
        limit = (
            f"where the limit is {MOST_BYTES / GIGABYTE:.0f} GB "
            f"and the cache's disk has {free / GIGABYTE:.1f} GB free"
        )
    else:
        return
    shapes = " + ".join(
        f"{len(plan.channels[modality])} channels x {timing.samples:,} samples"
        for modality, timing in plan.timings.items()
    )
    raise InputError(
        f"{windows:,} windows of {window_seconds:g} s x {shapes} x 4 bytes is {size / GIGABYTE:,.1f} GB, "
        f"{limit}. Shorten --window, lower --rate, or choose fewer --events."
    )
