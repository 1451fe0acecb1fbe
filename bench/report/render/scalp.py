"""Scalp maps, for channels that are named as in the 10-5 system."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from bench.core.text import printable
from bench.data.ingest.channels import channel_key, is_numbered_cap
from bench.report.render.svg import shortened

_STYLE: Any = {
    "svg.hashsalt": "bench",  # the same map gives the same file
    "svg.fonttype": "none",
    "font.size": 8,
    "text.parse_math": False,  # users' names stay text
    "text.usetex": False,
}
_FEWEST_CHANNELS = 4
_FEWEST_FOR_CUBIC = 16  # between sparser electrodes, a cubic surface overshoots


@cache
def _montage() -> Any:
    import mne

    ideal = mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    # Moved by a tenth of a millimetre: electrodes on one exact circle or line cannot be triangulated.
    shifts = np.random.default_rng(0).normal(0, 1e-4, (len(ideal), 3))
    moved = {name: place + shift for (name, place), shift in zip(ideal.items(), shifts, strict=True)}
    return mne.channels.make_dig_montage(moved, coord_frame="head")


def placed(values: Mapping[str, float]) -> dict[str, float]:
    """The values of channels whose position is known, under the montage's names; none if too few are."""
    if is_numbered_cap(values):
        return {}
    names = {channel_key(name): name for name in _montage().ch_names}
    found = {}
    for name, value in values.items():
        key = channel_key(name)
        if key in names:
            found[names[key]] = value
    return found if len(found) >= _FEWEST_CHANNELS else {}


@dataclass(frozen=True)
class ScalpMap:
    """Of `placed` values. Limits about zero give a diverging scale. It is drawn once, for both formats."""

    title: str
    values: Mapping[str, float]
    limits: tuple[float, float]
    footer: str = ""

    def svg(self) -> str:
        return self._saved("svg", {"Date": None, "Creator": None}).decode()

    def pdf(self) -> bytes:
        return self._saved("pdf", {"CreationDate": None, "Creator": None})

    @cached_property
    def _figure(self) -> Any:
        return _draw(self.title, self.values, self.limits, self.footer)

    def _saved(self, kind: str, metadata: dict[str, None]) -> bytes:
        import matplotlib

        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            self._figure.savefig(content, format=kind, metadata=metadata)
        return content.getvalue()


def _draw(title: str, values: Mapping[str, float], limits: tuple[float, float], footer: str) -> Any:
    import matplotlib
    import mne
    from matplotlib.figure import Figure

    info = mne.create_info(list(values), 1.0, "eeg").set_montage(_montage(), verbose="error")
    low, high = limits
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(2.4, 2.3))
        head = figure.add_axes((0.02, 0.08, 0.72, 0.8))
        colour_bar = figure.add_axes((0.76, 0.2, 0.035, 0.55))
        image, _ = mne.viz.plot_topomap(
            np.array(list(values.values())),
            info,
            axes=head,
            show=False,
            contours=0,
            vlim=limits,
            cmap="RdBu_r" if low == -high else "viridis",
            image_interp="cubic" if len(values) >= _FEWEST_FOR_CUBIC else "linear",
        )
        figure.colorbar(image, cax=colour_bar, ticks=[low, (low + high) / 2, high], format="%.2g")
        figure.text(0.5, 0.92, shortened(printable(title), 200), ha="center", weight="bold", size=9)
        figure.text(0.5, 0.02, footer, ha="center", color="0.4", size=7)
    return figure
