"""Light intensity or optical density to concentrations of haemoglobin."""

from typing import Any

import numpy as np

from bench.data.ingest.mne_objects import loaded_samples
from bench.data.ingest.spans import bridge_non_finite

CONVERSION_NOTE = (
    "Light intensity became HbO and HbR in µmol/L by the modified Beer-Lambert law "
    "(pathlength factor 6), as the change from each recording's first second."
)
_PATHLENGTH_FACTOR = 6.0


def to_haemoglobin(light: Any) -> Any:
    """HbO and HbR in mol/L, from an MNE object of intensities or optical densities, which it changes."""
    from mne.preprocessing import nirs

    # MNE divides by each channel's mean, so one missing sample would take the whole channel with it.
    missing = dict(zip(light.ch_names, ~np.isfinite(light.load_data().get_data()), strict=True))
    bridge_non_finite(light)
    density = nirs.optical_density(light) if "fnirs_cw_amplitude" in light else light
    # MNE refuses a pair of which only one wavelength is marked as bad.
    bad_pairs = {_optode_pair(name) for name in density.info["bads"]}
    density.info["bads"] = []
    haemoglobin = nirs.beer_lambert_law(density, ppf=_PATHLENGTH_FACTOR)
    haemoglobin.info["bads"] = [name for name in haemoglobin.ch_names if _optode_pair(name) in bad_pairs]
    # MNE measures change from the whole recording's mean, which a live system cannot know.
    first_second = max(1, round(haemoglobin.info["sfreq"]))
    haemoglobin.apply_function(lambda channel: channel - channel[:first_second].mean(), picks="all")
    _restore_missing(haemoglobin, missing)
    return haemoglobin


def _restore_missing(haemoglobin: Any, missing: dict[str, np.ndarray]) -> None:
    """Put NaN wherever either wavelength of a pair was missing. `missing` holds masks by channel of light."""
    samples = loaded_samples(haemoglobin)[0]
    pairs = np.array([_optode_pair(name) for name in haemoglobin.ch_names])
    for name, mask in missing.items():
        samples[np.ix_(pairs == _optode_pair(name), mask)] = np.nan


def _optode_pair(channel: str) -> str:
    """`S1_D1`, of `S1_D1 760` and of `S1_D1 hbo`."""
    return channel.split()[0]
