"""The decoder that the checks score."""

from dataclasses import replace
from typing import Any

from bench.core.errors import InputError
from bench.data.windows import Windows
from bench.engine.entries import Parameters, make_entries
from bench.models.entry import Entry

_SPECTRAL_PENALTY = {"spectral.C": 0.005}  # fixed, so that no permutation pays for a search
_OF_EVOKED_WAVES = {"erp": "erp-lda", "cvep": "trca"}  # by paradigm; band power does not show these


def checked_decoder(windows: Windows, model: Any, parameters: Parameters) -> Entry:
    """The user's model, or else a quick linear one."""
    if model is None:
        if parameters:
            raise InputError("--set needs --model. Name the model whose parameter it sets.")
        return _quick_decoder(windows)
    entries = make_entries(model, parameters, windows)
    if len(entries) > 1:
        raise InputError("bench leakage takes one --model. Run it once for each.")
    return entries[0]


def _quick_decoder(windows: Windows) -> Entry:
    evoked_decoder = _OF_EVOKED_WAVES.get(windows.description.paradigm or "")
    try:
        if evoked_decoder is not None:
            (entry,) = make_entries(evoked_decoder, None, windows)
        else:
            (entry,) = make_entries("spectral", _SPECTRAL_PENALTY, windows)
    except InputError:  # there is no EEG, or the windows are too short
        (entry,) = make_entries({"moments": "bench.audits.leakage.moments:Moments"}, None, windows)
        return replace(entry, threaded=True)
    return entry
