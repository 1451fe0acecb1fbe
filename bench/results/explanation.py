"""explanation.json."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from bench.data.windows import Description
from bench.results.finding import HasFindings

Method = Literal["integrated-gradients", "channel-swap"]
_LARGEST_GAP = 0.1  # with more, attributions are no fair division of the output


class Share(BaseModel):
    modality: str
    name: str
    value: float


class Profile(BaseModel):
    """Mean attribution toward the true class, summed along each axis. Rankings put the largest first."""

    modalities: dict[str, float]
    channels: list[Share]
    features: list[Share]
    frames: list[float]


class Magnitudes(BaseModel):
    """Mean absolute attribution over one class's correctly classified windows, as the paper maps it."""

    label: str
    modality: str
    windows: int
    channels: dict[str, list[float]]  # by frame, as are the features
    features: dict[str, list[float]]


class Completeness(BaseModel):
    """How far attributions are from summing to the change in the output. They are never rescaled."""

    gap: float  # total absolute difference over total absolute change
    median_gap: float  # of single windows
    within_tenth: float  # share of windows whose own gap is at most 10%

    @property
    def holds(self) -> bool:
        return self.gap <= _LARGEST_GAP


class Attribution(Profile):
    """Over all classes, weighted equally."""

    method: Method
    steps: int | None  # None where there is no path to integrate, or the integral is exact
    frame_starts: list[float]  # seconds
    classes: dict[str, Profile]
    magnitudes: list[Magnitudes]
    completeness: Completeness | None


class Embedding(BaseModel):
    of: str  # what was embedded
    perplexity: float
    points: list[tuple[float, float]]
    labels: list[str]
    subjects: list[str]


class Pattern(BaseModel):
    kind: Literal["band-power", "csp", "evoked", "amplitude"]
    name: str
    values: dict[str, float]  # by EEG channel


class Effect(BaseModel):
    """What a change to the signal did to the decoder."""

    probability_change: float  # mean total variation distance
    decisions_changed: float  # share of windows
    score: float


class Perturbation(BaseModel):
    modality: str
    spike: float  # in the signal's unit, as is the noise's standard deviation
    noise: float
    channels: list[str]  # those with a spike
    subject: str
    maps: dict[str, dict[str, float]]  # the subject's RMS amplitude, by class and channel
    perturbed: dict[str, float]  # the first of those maps, with spikes and noise
    wilcoxon: float
    p: float
    correlation: float | None
    with_spikes: Effect
    noise_alone: Effect


class Anova(BaseModel):
    modality: str
    source: str
    f: float | None  # None if nothing varies, or there is only one group
    degrees: tuple[int, int]
    p: float | None
    eta_squared: float | None
    p_subjects: float | None = None  # by repeated measures, with the subject as the unit


class Explanation(HasFindings):
    format: Literal[1] = 1
    model: str
    parameters: dict[str, Any]
    protocol: str
    seed: int
    data: Description
    subjects: list[str]  # held out and explained
    windows: int
    score: float  # on those windows
    ci95: tuple[float, float]
    chance: float
    attribution: Attribution
    patterns: list[Pattern]
    embedding: Embedding | None
    perturbation: Perturbation
    anova: list[Anova]
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written
