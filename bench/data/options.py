"""What a user may ask of a source, whether by flag, keyword, source file or study file."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.data.windows import Paradigm

DEFAULT_WINDOW = 4.0  # seconds
DEFAULT_RATE = {"eeg": 120.0, "fnirs": 10.0}  # Hz


def _listed(value: Any) -> Any:
    """`"C3, C4"` and a lone number both mean a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, int | float):
        return [value]
    return value


def listed_names(value: Any) -> list[str]:
    return [str(name) for name in _listed(value)]


def _mapped(value: Any) -> Any:
    """`"T1=left,T2=right"` means a table, and a name on its own stands for itself."""
    entries = _listed(value)
    if not isinstance(entries, list | tuple):
        return entries
    table: dict[str, str] = {}
    for entry in entries:
        key, _, meaning = str(entry).rpartition("=")
        if not key:
            key = meaning
        key, meaning = key.strip(), meaning.strip()
        if table.setdefault(key, meaning) != meaning:
            raise ValueError(f"It gives {key} twice, as {table[key]} and as {meaning}. Keep one")
    return table


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _hertz(value: Any) -> Any:
    """`"13 Hz"` means 13."""
    return _lower_case(value).removesuffix("hz").strip() if isinstance(value, str) else value


Positive = Annotated[float, Field(gt=0)]
Frequency = Annotated[Positive, BeforeValidator(_hertz)]
Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
Band = Annotated[
    tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]], BeforeValidator(_listed)
]


class Options(BaseModel):
    """Times are in seconds and frequencies in Hz. None leaves the choice to the source."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    # Choices that any source can follow.
    subjects: Names | None = None
    sessions: Names | None = None
    events: Annotated[dict[str, str], BeforeValidator(_mapped), Field(min_length=1)] | None = None
    channels: Names | None = None  # names, kinds such as "eog", or "shared"
    rename: Annotated[dict[str, str | dict[str, str]], BeforeValidator(_mapped)] = {}  # tables are by subject
    paradigm: Annotated[Paradigm, BeforeValidator(_lower_case)] | None = None
    frequencies: Annotated[dict[str, Frequency], BeforeValidator(_mapped)] = {}  # by class
    regress: Annotated[Literal["eyes"], BeforeValidator(_lower_case)] | None = None
    # Choices that need the recordings.
    encoding: str | None = None  # of the text in the user's files
    window: Positive | None = None
    start: float | None = None  # from the event to its first window
    span: Positive | None = None  # how much of a trial, or of a labelled recording, is cut into windows
    step: Positive | None = None  # from one window of a trial to the next
    rate: Annotated[float, Field(gt=0, le=50_000)] | None = None
    band: Band | None = None  # 0 leaves that side open, so 0,0 is no filter
    notch: Annotated[list[Positive], BeforeValidator(_listed)] = []
    reference: Names | None = None  # "average", or channels
    baseline: Annotated[tuple[float, float], BeforeValidator(_listed)] | None = None  # from the event
    bad_channels: Annotated[list[str] | dict[str, Names], BeforeValidator(_listed)] = []
    reject: Positive | None = None  # microvolts, peak to peak
    rescale: bool = True  # correct EEG whose header is wrong by a power of 1,000
    window_fnirs: Positive | None = None
    start_fnirs: float | None = None
    rate_fnirs: Annotated[float, Field(gt=0, le=1_000)] | None = None
    band_fnirs: Band | None = None

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("Give one of Python's names, such as utf-8, latin-1, cp1252 or utf-16") from None
        return name

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name in ("band", "band_fnirs"):
            band = getattr(self, name)
            if band is None:
                continue
            low, high = band
            if 0 < high <= low:
                raise ValueError(f"{name} is {list(band)}; give the low edge, then the high one")
        if self.baseline and self.baseline[0] > self.baseline[1]:
            raise ValueError(f"baseline is {list(self.baseline)}; give its start, then its end")
        return self

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def preprocessing(self) -> dict[str, Any]:
        """The given options, but for those that say who is meant, how to read text, or what the task is."""
        others = ("subjects", "encoding", *TASK_FACTS)
        return {name: value for name, value in self.given().items() if name not in others}


# The options that apply to windows which are already cut.
SELECTING = ("subjects", "sessions", "events", "channels", "rename")
# The options that state facts of the task. They apply to any source.
TASK_FACTS = ("paradigm", "frequencies")


def parse_options(values: Mapping[str, Any]) -> Options:
    for name in values:
        if name not in Options.model_fields:
            raise unknown_name("source option", name, Options.model_fields)
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return Options(**given)
    except ValidationError as error:
        raise _option_error(error.errors()[0], given) from None


def _option_error(fault: Mapping[str, Any], given: Mapping[str, Any]) -> InputError:
    if not fault["loc"]:  # raised by a check of the whole model
        return InputError(f"The option {fault['ctx']['error']}.")
    name = str(fault["loc"][0])
    if fault["type"] in ("missing", "too_long"):
        cause = "It takes two numbers"
    elif fault["type"] == "value_error":
        cause = fault["ctx"]["error"]
    else:
        cause = fault["msg"]
    return InputError(f"The option {name} cannot be {given[name]!r}. {cause}.")


def for_subject(given: Mapping[str, Any], subject: str) -> dict[str, Any]:
    """The options without the tables that `rename` and `bad_channels` have for other subjects."""
    options = parse_options({name: given.get(name) for name in ("rename", "bad_channels")})
    kept = dict(given)
    if options.rename:
        entries = options.rename.items()
        kept["rename"] = {key: entry for key, entry in entries if isinstance(entry, str) or key == subject}
    if isinstance(options.bad_channels, dict):
        bad = options.bad_channels.get(subject)
        kept["bad_channels"] = {subject: bad} if bad else []
    return kept


def check_ids(kind: str, asked: list[str] | None, present: list[str], source: str) -> None:
    """Ids are opaque: `1` is not `01`, and one that matches nothing is an error."""
    missing = [name for name in asked or () if name not in present]
    if missing:
        known = f"Choose from: {abridged(present, 40)}." if any(present) else f"It has no {kind} ids."
        raise InputError(f"{source} has no {kind} {', '.join(map(repr, missing))}. {known}")
