"""The windows of `--data` for models that are not ZIPs, and so do not say how their own were cut."""

from collections.abc import Mapping
from typing import Any

from bench.audits.profile import parse_geometry
from bench.audits.running.settings import AuditSettings
from bench.data.options import Options, parse_options
from bench.data.recordings import Recordings, Track
from bench.data.windows import Windows

_OPENING = ("subjects", "sessions")  # the options that say which recordings are opened


def windows_for_files(settings: AuditSettings) -> Windows:
    """Recordings are cut to `--geometry`, or else keep their rate. Any option that is given comes first."""
    from bench.data.sources import find_source, load

    source, options = find_source(settings.source, settings.source_options)
    if not isinstance(source, Recordings):
        return load(source, **options)
    return load(source, **_cutting_options(source, options, settings.geometry) | options)


def _cutting_options(source: Recordings, given: Mapping[str, Any], geometry: str | None) -> dict[str, float]:
    is_settled = source.defaults or {"rate", "paradigm"} & given.keys()
    if geometry is None and is_settled:
        return {}
    tracks = _first_tracks(source, parse_options({name: given.get(name) for name in _OPENING}))
    if geometry is None:
        return {"rate": float(tracks["eeg"].signal.info["sfreq"])} if "eeg" in tracks else {}
    options = {}
    for modality, wanted in parse_geometry(geometry).items():
        suffix = "" if modality == "eeg" else "_fnirs"
        options[f"rate{suffix}"] = wanted.sfreq
        if modality in tracks and not tracks[modality].epoched:  # epochs are kept whole
            options[f"window{suffix}"] = wanted.seconds
    return options


def _first_tracks(source: Recordings, options: Options) -> Mapping[str, Track]:
    """Those of the first recording that is asked for. The others may not even have been fetched."""
    from bench.data.ingest.opening import reading  # imports MNE

    for recording in source.recordings:
        is_subject = options.subjects is None or recording.subject in options.subjects
        is_session = options.sessions is None or recording.session in options.sessions
        if is_subject and is_session:
            with reading(recording):
                return recording.open()
    return {}  # `load` says what is wrong


def assumed_cutting(settings: AuditSettings) -> list[str]:
    """A sentence, if bench cut continuous recordings and was not told at which rate."""
    preparation = settings.data.description.preparation if settings.data else None
    is_told = settings.geometry is not None or settings.source_options.get("rate") is not None
    if preparation is None or preparation.from_epochs or is_told:
        return []
    return ["It was trained on windows that were cut and filtered as these are; see --geometry and --band."]
