"""Every view that suits some windows."""

import math

from bench.models.adaptive.views.bands import band_views
from bench.models.adaptive.views.changes import change_views
from bench.models.adaptive.views.evoked import evoked_views
from bench.models.adaptive.views.flicker import flicker_views
from bench.models.adaptive.views.haemodynamics import haemodynamic_views
from bench.models.adaptive.views.slow_waves import slow_wave_views
from bench.models.adaptive.views.spectra import spectrum_views
from bench.models.adaptive.views.view import View
from bench.models.base import Layout

_EEG_VIEWS = (band_views, change_views, spectrum_views, slow_wave_views, evoked_views, flicker_views)
_LARGEST_GROUP = 48  # channels; larger montages are dealt into groups, which keeps the cost linear in them


def all_views(layout: Layout) -> dict[str, View]:
    """The views by name. Raises InputError if the windows hold nothing that they read."""
    views: dict[str, View] = {}
    if "eeg" in layout:
        eeg = layout["eeg"]
        groups = math.ceil(len(eeg.channels) / _LARGEST_GROUP)
        for group in range(groups):
            channels = list(range(group, len(eeg.channels), groups))
            suffix = f" {group + 1}" if groups > 1 else ""
            for make_views in _EEG_VIEWS:
                views |= {
                    name + suffix: view for name, view in make_views(eeg, channels, layout.task).items()
                }
    if "fnirs" in layout:
        views |= haemodynamic_views(layout["fnirs"])
    return views
