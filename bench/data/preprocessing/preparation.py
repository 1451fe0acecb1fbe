"""The record of how recordings became windows: all that it takes to prepare another recording alike."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

# The datasets whose papers prescribe filters over whole recordings, under the names that records give them.
PUBLISHED_FILTERS = {
    "proteus": "bench.data.sources.datasets.proteus:official_filters",
    "shin": "bench.data.sources.datasets.bbci:paper_filters",
}
AVERAGE = "average"

Frequency = Annotated[float, Field(ge=0)]


class Preparation(BaseModel, frozen=True, allow_inf_nan=False):
    """Times are in seconds and frequencies in Hz. Fields mean what the options of the same name do.

    The channels, the rate and the window's length are the windows' geometry, and are not repeated here.
    """

    from_epochs: bool = False  # which were cut, and perhaps filtered, before bench read them
    # What was done to the samples, in order.
    rename: dict[str, str] = {}
    rescale: bool = True
    bad_channels: list[str] = []
    published_filters: str | None = None
    verbatim: bool = False  # as a competition's server does: nothing repaired, and resampled by Fourier
    reference: list[str] = []
    averaged: list[str] = []  # the channels of an average reference, unless recordings differed in them
    not_referenced: list[str] = []  # channels such as EOG, which a reference leaves as they are
    notch: list[Frequency] = []
    band: tuple[Frequency, Frequency] | None = None
    band_fnirs: tuple[Frequency, Frequency] | None = None
    # Where the windows were cut.
    events: dict[str, str] = {}  # the class of each event that was cut at; none for labelled recordings
    start: dict[str, float] = {}  # by modality
    span: float | None = Field(default=None, gt=0)
    step: float | None = Field(default=None, gt=0)
    # What was done to each window.
    baseline: tuple[float, float] | None = None
    reject: float | None = Field(default=None, gt=0)

    @property
    def reference_channels(self) -> list[str]:
        """What the option `reference` must be to give the same reference."""
        return self.averaged or self.reference


def name_of_filters(recipe: Any) -> str | None:
    """What a record calls the `recipe` of some `Recordings`."""
    if recipe is None:
        return None
    name = getattr(recipe, "__name__", type(recipe).__name__)
    place = f"{recipe.__module__}:{name}"
    known = {function: dataset for dataset, function in PUBLISHED_FILTERS.items()}
    return known.get(place, name)
