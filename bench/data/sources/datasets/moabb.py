"""Any dataset of MOABB, which finds and downloads its own files."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.data.ingest import channels
from bench.data.ingest.mne_objects import kinds_of
from bench.data.ingest.tracks import tracks
from bench.data.ingest.windowing import windowed
from bench.data.labels import ClassMap, class_order
from bench.data.options import Options, check_ids, for_subject, parse_options
from bench.data.paradigms import USUAL_OPTIONS, frequencies_in_names, mapped_frequencies, paradigm_facts
from bench.data.recordings import Marker, Recording, Recordings, Track
from bench.data.store import Chunk, Source
from bench.data.windows import Facts, Paradigm

_PARADIGMS: dict[str, Paradigm] = {
    "imagery": "imagery",
    "p300": "erp",
    "ssvep": "ssvep",
    "cvep": "cvep",
    "rstate": "workload",
}
_WORDS = {"true": True, "false": False, "none": None}


def moabb(argument: str, *, options: Mapping[str, Any]) -> Source:
    """A dataset of MOABB, as in moabb:BNCI2014_001 or moabb:Shin2017A,accept=true. Needs that extra."""
    try:
        metadata.version("moabb")
    except metadata.PackageNotFoundError:
        raise InputError("MOABB is not installed. Run: pip install moabb") from None
    name, arguments = _name_and_arguments(argument)
    arguments |= {key: value for key, value in options.items() if key not in Options.model_fields}
    asked = parse_options({key: value for key, value in options.items() if key in Options.model_fields})
    classes = class_order(asked.events or {})
    # A dataset's runs are known only once it is loaded, so the store goes by its name and MOABB's version.
    settings = ["moabb", name.casefold(), repr(sorted(arguments.items())), asked.given()]
    source = Source(
        f"moabb:{argument}",
        lambda: _chunks(name, arguments, asked, {}),
        settings=settings,
        classes=classes,
        preprocessing=asked.preprocessing(),
        public_name=f"moabb:{name.casefold()}",
    )

    def with_defaults(preset: Mapping[str, Any]) -> Source:
        return replace(
            source, read=lambda: _chunks(name, arguments, asked, preset), settings=[source.settings, preset]
        )

    return replace(source, with_defaults=with_defaults)


def _name_and_arguments(text: str) -> tuple[str, dict[str, Any]]:
    """The parts of `Name,key=value,...`. A colon, or Python's brackets, may take the first comma's place."""
    name = re.split(r"[,:(]", text)[0]
    listing = text.removeprefix(name)
    in_brackets = listing if listing.startswith("(") else f"({listing[1:]})"
    try:
        call = ast.parse(f"dataset{in_brackets}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError
        arguments = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
        if len(arguments) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError):
        raise InputError(
            f"Cannot read the arguments in moabb:{text}. Give each once, as in moabb:Shin2017A,accept=true."
        ) from None
    return name.strip(), arguments


def _value(node: ast.expr) -> Any:
    """A Python literal. A bare word is true, false, none or text."""
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    return ast.literal_eval(node)


def _dataset(name: str, arguments: Mapping[str, Any]) -> Any:
    from moabb.datasets.utils import dataset_dict

    spelled = {known.casefold(): known for known in dataset_dict}
    if name.casefold() not in spelled:
        raise unknown_name("MOABB dataset", name, sorted(dataset_dict))
    make = dataset_dict[spelled[name.casefold()]]
    parameters = inspect.signature(make.__init__ if inspect.isclass(make) else make).parameters
    takes = [key for key in parameters if key not in ("self", "kwargs")]
    unknown = arguments.keys() - takes
    if unknown:
        raise unknown_name(
            f"argument or option of moabb:{name}:", min(unknown), [*takes, *Options.model_fields]
        )
    try:
        return make(**arguments)
    except Exception as error:  # each dataset checks its arguments in its own way
        raise InputError(f"MOABB cannot set up {name} ({type(error).__name__}: {error}).") from error


def _chunks(
    name: str, arguments: Mapping[str, Any], asked: Options, preset: Mapping[str, Any]
) -> Iterator[Chunk]:
    dataset, title = _dataset(name, arguments), f"moabb:{name}"
    subjects = [str(subject) for subject in dataset.subject_list]
    check_ids("subject", asked.subjects, subjects, title)
    if asked.subjects:
        subjects = [subject for subject in subjects if subject in asked.subjects]
    facts = _facts(dataset, asked, title)
    yield Chunk(title, facts=facts)

    defaults = _defaults(dataset, asked, facts.paradigm)
    keep_shared = channels.asks_for_shared(asked)
    names = _shared_channels(dataset, name, subjects, asked) if keep_shared else None
    for subject in subjects:
        recordings = _recordings(dataset, name, subject)
        options = _for_subject(asked, subject)
        found = _channels(recordings[0], options)
        if names is None:
            names = found
        elif not keep_shared:
            _check_channels(found, names, subject, title)
        # The first subject's channels set the order and spelling for all.
        source = Recordings(
            f"subject {subject} of {title}", recordings, {**defaults, "channels": names or None, **preset}
        )
        yield from windowed(source, _from_the_trigger(options, dataset.interval[0])).read()


def _defaults(dataset: Any, asked: Options, paradigm: Paradigm | None) -> dict[str, Any]:
    first, last = dataset.interval
    defaults = {"start": first, "window": last - first, "events": asked.events or list(dataset.event_id)}
    if paradigm and not asked.paradigm:
        defaults["rate"] = USUAL_OPTIONS[paradigm]["rate"]
    return defaults


def _from_the_trigger(options: Options, interval_start: float) -> dict[str, Any]:
    """The user's options for cutting. As in MOABB, their times count from the start of the interval."""
    given = {key: value for key, value in options.given().items() if key not in ("events", "channels")}
    if options.start is not None:
        given["start"] = interval_start + options.start
    if options.baseline:
        given["baseline"] = [interval_start + time for time in options.baseline]
    return given


def _facts(dataset: Any, asked: Options, title: str) -> Facts:
    events = list(dataset.event_id)
    facts = Facts(simulated=type(dataset).__name__.startswith("Fake"))
    facts.paradigm = asked.paradigm or _PARADIGMS.get(dataset.paradigm)
    new_classes = {event: event for event in events}
    if asked.events:
        class_map = ClassMap.typed(asked.events, events)
        class_map.check_all_occur(dict.fromkeys(events, 0), title)
        new_classes = {event: class_map.class_of(event) for event in events}
    if dataset.paradigm == "ssvep":
        facts.frequencies = mapped_frequencies(frequencies_in_names(events), new_classes)
    first, last = dataset.interval
    facts.notes = [f"MOABB gives the paradigm {dataset.paradigm}, with trials from {first:g} to {last:g} s."]
    if facts.paradigm and not asked.paradigm:
        # `_defaults` takes only the rate from a paradigm that the user did not ask for.
        settled = {"start", "window", "band", *asked.given()}
        return Facts.merged([facts, paradigm_facts(facts.paradigm, settled, has_eeg=True)])
    return facts


def _recordings(dataset: Any, name: str, subject: str) -> list[Recording]:
    """A subject's runs, which MOABB loads all at once."""
    key = next(key for key in dataset.subject_list if str(key) == subject)
    try:
        sessions = dataset.get_data([key])[key]
    except Exception as error:  # each dataset has its own reader and host
        remedy = "Try again, or leave it out with --subjects."
        if getattr(dataset, "accept", True) is False:
            remedy = f"If you accept the dataset's licence, say so as in moabb:{name},accept=true."
        raise InputError(
            f"MOABB cannot load subject {subject} of {name} ({type(error).__name__}: {error}). {remedy}"
        ) from error
    recordings = []
    for session, runs in sessions.items():
        for run, raw in runs.items():
            opener = partial(_open, raw, dataset)
            title = f"subject {subject}, session {session}, run {run}"
            recordings.append(Recording(title, opener, (), subject, session, run))
    if not recordings:
        raise InputError(f"MOABB has no run of subject {subject} of {name}. Leave it out with --subjects.")
    return recordings


def _open(raw: Any, dataset: Any) -> dict[str, Track]:
    """Only MOABB's annotations are events. The codes of its trigger pulses could pass for class names."""
    first, last = dataset.interval
    # MOABB moves each annotation from its trigger to the start of the interval, by whole samples.
    moved = int(first * raw.info["sfreq"]) / raw.info["sfreq"]
    markers = [
        Marker(annotation["onset"] - raw.first_time - moved, annotation["description"], duration=last)
        for annotation in raw.annotations
        if annotation["description"] in dataset.event_id
    ]
    return tracks(raw.copy(), markers)


def _for_subject(asked: Options, subject: str) -> Options:
    """The user's options, without the choice of subjects and the tables of other subjects."""
    return parse_options(for_subject(asked.given(), subject) | {"subjects": None})


def _channels(recording: Recording, options: Options) -> list[str]:
    """The channels that the options choose from a recording."""
    # This imports MNE, which a stored source never needs.
    from bench.data.ingest.opening import open_tracks, reading

    kinds: dict[str, str] = {}
    with reading(recording):
        for track in open_tracks(recording, options).values():
            kinds |= kinds_of(track.signal)
        channels.check_asked(kinds, options, "it")
    return channels.chosen(kinds, options)


def _shared_channels(dataset: Any, name: str, subjects: list[str], asked: Options) -> list[str]:
    """The channels that every run has. To find them, every subject is loaded one more time."""
    shared = None
    for subject in subjects:
        for recording in _recordings(dataset, name, subject):
            found = _channels(recording, _for_subject(asked, subject))
            if shared is None:
                shared = found
            lacking = channels.absent_from(found, shared)
            shared = [channel for channel in shared if channel not in lacking]
    if not shared:
        raise InputError(f"No channel is in every run of moabb:{name}. Map their names with --rename.")
    return shared


def _check_channels(found: list[str], expected: list[str], subject: str, title: str) -> None:
    differing = channels.absent_from(found, expected) + channels.absent_from(expected, found)
    if differing:
        raise InputError(
            f"Subject {subject} of {title} differs from the first subject in {abridged(differing)}. "
            "Keep the channels that all have with --channels shared, or map their names with --rename."
        )
