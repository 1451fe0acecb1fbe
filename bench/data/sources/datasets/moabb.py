"""Any dataset of MOABB, which finds and downloads its own files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.data.ingest.tracks import tracks
from bench.data.ingest.windowing import windowed
from bench.data.labels import check_events, event_key
from bench.data.options import Options, check_ids, parse_options
from bench.data.recordings import Recording, Recordings, Track
from bench.data.store import Chunk, Source


def moabb(argument: str, *, options: Mapping[str, Any]) -> Source:
    """A dataset of MOABB, as in moabb:BNCI2014_001. Needs the `moabb` extra."""
    try:
        version = metadata.version("moabb")
    except metadata.PackageNotFoundError:
        raise InputError("MOABB is not installed. Run: pip install 'bci-bench[moabb]'") from None
    asked = parse_options(options)
    classes = tuple(dict.fromkeys((asked.events or {}).values()))
    # A dataset's runs are known only once it is loaded, so the store goes by its name and MOABB's version.
    settings = ["moabb", version, argument.casefold(), asked.given()]
    return Source(f"moabb:{argument}", lambda: _chunks(argument, asked), settings=settings, classes=classes)


def _dataset(name: str) -> Any:
    from moabb.datasets.utils import dataset_dict

    spelled = {known.casefold(): known for known in dataset_dict}
    if name.casefold() not in spelled:
        raise unknown_name("MOABB dataset", name, sorted(dataset_dict))
    return dataset_dict[spelled[name.casefold()]]()


def _open(raw: Any) -> dict[str, Track]:
    return tracks(raw.copy())


def _chunks(name: str, asked: Options) -> Iterator[Chunk]:
    dataset, title = _dataset(name), f"moabb:{name}"
    subjects = {str(subject): subject for subject in dataset.subject_list}
    check_ids("subject", asked.subjects, list(subjects), title)
    check_events(
        asked.events or {}, dict.fromkeys(dataset.event_id, 0), set(map(event_key, dataset.event_id)), title
    )
    # MOABB moves each annotation to the start of the dataset's interval.
    options = {"window": dataset.interval[1] - dataset.interval[0], "events": list(dataset.event_id)}
    options |= asked.given() | {"subjects": None}
    for subject in [subject for subject in subjects if subject in (asked.subjects or subjects)]:
        try:
            sessions = dataset.get_data([subjects[subject]])[subjects[subject]]
        except Exception as error:  # each dataset has its own reader and host
            raise InputError(
                f"MOABB cannot load subject {subject} of {name} ({type(error).__name__}: {error}). "
                "Try again, or leave it out with --subjects."
            ) from error
        recordings = [
            Recording(
                f"subject {subject}, session {session}, run {run}",
                partial(_open, raw),
                (),
                subject,
                session,
                run,
            )
            for session, runs in sessions.items()
            for run, raw in runs.items()
        ]
        own = {key: _for_subject(key, value, subject) for key, value in options.items()}
        for chunk in windowed(Recordings(f"subject {subject} of {title}", recordings, own), {}).read():
            if chunk.signals:  # later subjects are matched to these channels by name
                options["channels"] = [name for signal in chunk.signals.values() for name in signal.channels]
            yield replace(
                chunk, facts=chunk.facts.model_copy(update={"simulated": name.lower().startswith("fake")})
            )


def _for_subject(option: str, value: Any, subject: str) -> Any:
    """An option without the tables of other subjects."""
    if option not in ("rename", "bad_channels") or not isinstance(value, dict):
        return value
    return {key: entry for key, entry in value.items() if isinstance(entry, str) or key == subject}
