"""Light intensity or optical density to concentrations of haemoglobin."""

from typing import Any

CONVERSION_NOTE = (
    "Light intensity became HbO and HbR in µmol/L by the modified Beer-Lambert law "
    "(pathlength factor 6), as the change from each recording's first second."
)
_PATHLENGTH_FACTOR = 6.0


def to_haemoglobin(light: Any) -> Any:
    """HbO and HbR in mol/L, from an MNE object of intensities or optical densities."""
    from mne.preprocessing import nirs

    density = nirs.optical_density(light) if "fnirs_cw_amplitude" in light else light
    # MNE refuses a pair of which only one wavelength is marked as bad.
    bad_pairs = {_optode_pair(name) for name in density.info["bads"]}
    density.info["bads"] = []
    haemoglobin = nirs.beer_lambert_law(density, ppf=_PATHLENGTH_FACTOR)
    haemoglobin.info["bads"] = [name for name in haemoglobin.ch_names if _optode_pair(name) in bad_pairs]
    # MNE measures change from the whole recording's mean, which a live system cannot know.
    first_second = max(1, round(haemoglobin.info["sfreq"]))
    haemoglobin.apply_function(lambda channel: channel - channel[:first_second].mean(), picks="all")
    return haemoglobin


def _optode_pair(channel: str) -> str:
    """`S1_D1`, of `S1_D1 760` and of `S1_D1 hbo`."""
    return channel.split()[0]
