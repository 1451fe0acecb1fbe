"""What a study file says to run. Its other keys describe data, and are the source's to read."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from bench.core.errors import InputError, unknown_name
from bench.data.options import listed_names
from bench.data.sources.study import RUN_KEYS, read_study
from bench.results.study import Measure
from bench.studies import SHIPPED

Modality = Annotated[Literal["eeg", "fnirs", "both"], BeforeValidator(lambda name: str(name).lower())]
_SINGULAR = {"dataset": "datasets", "model": "models", "modality": "modalities", "seed": "seeds"}


def _several(value: Any) -> Any:
    return listed_names(value) if isinstance(value, str | int) else value


def source_label(source: str) -> str:
    """A short name for a source: `eegmat` for eegmat:DIR, and a file's stem."""
    kind, _, argument = source.partition(":")
    if kind.lower() in ("simulated", "moabb"):
        return source
    return kind if argument and len(kind) > 1 and not kind.endswith(".py") else Path(source).stem or source


def _by_name(value: Any, key: str) -> Any:
    """Tables by name, from any of `["a"]`, `[{name = "a", ...}]`, `{a = "..."}` and `{a = {...}}`."""
    if isinstance(value, dict):
        return {name: {key: item} if isinstance(item, str) else item for name, item in value.items()}
    value = [value] if key == "source" and isinstance(value, str) else _several(value)
    if not isinstance(value, list):
        return value
    named: dict[str, Any] = {}
    for item in value:
        table = dict(item) if isinstance(item, dict) else {key: item}
        target = table.get(key)
        if not isinstance(table.get("name", target), str):
            raise ValueError(f"each entry needs a `name` or a `{key}`, in quotes")
        name = table.pop("name", None) or (source_label(str(target)) if key == "source" else str(target))
        if name in named:
            raise ValueError(f"{name!r} is listed twice; give each a `name` of its own")
        named[name] = table
    return named


class Row(BaseModel, extra="forbid"):
    label: str = ""
    model: str = ""
    modality: Modality | None = None
    protocol: str | None = None
    check: Literal["leakage", "package"] | None = None
    # A figure for the dataset of that name, or one for all of the study's datasets.
    claimed: dict[str, Annotated[float, Field(ge=0)]] | Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _has_a_label(self) -> Self:
        if not self.model and self.check != "leakage":
            raise ValueError("a row needs a `model`")
        self.label = self.label or " ".join(
            filter(None, (self.check, self.model, self.modality, self.protocol))
        )
        return self


class TableSpec(BaseModel, extra="forbid"):
    title: str
    note: str = ""
    measure: Measure = "score"
    reference: str | None = None  # the label of the row that the others are paired with
    rows: list[Row] = Field(min_length=1)

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        labels = [row.label for row in self.rows]
        if len(set(labels)) < len(labels):
            raise ValueError("two rows have the same label")
        if self.reference not in (None, *labels):
            raise ValueError(f"`reference` must be one of {', '.join(labels)}")
        if any(bool(row.check) != (self.measure == "checks") for row in self.rows):
            raise ValueError('rows have a `check` if, and only if, the `measure` is "checks"')
        claims = [
            c for r in self.rows for c in (r.claimed.values() if isinstance(r.claimed, dict) else [r.claimed])
        ]
        if self.measure != "cost" and any((claim or 0) > 1 for claim in claims):
            raise ValueError("a claim must lie between 0 and 1; write 97.3% as 0.973")
        return self


class Study(BaseModel):
    name: str
    base: Path  # where its paths start
    common: dict[str, Any]  # source keys above the datasets, which all of them share
    datasets: Annotated[dict[str, dict[str, Any]], BeforeValidator(lambda v: _by_name(v, "source"))] = {}
    models: Annotated[dict[str, dict[str, Any]], BeforeValidator(lambda v: _by_name(v, "model"))] = {}
    protocol: str = "loso"
    modalities: Annotated[list[Modality], BeforeValidator(_several)] = []
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], BeforeValidator(_several), Field(min_length=1)] = [0]
    tables: list[TableSpec] = []

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for row in (row for table in self.tables for row in table.rows):
            if row.model and row.model not in self.models:
                raise ValueError(f"the row {row.label!r} needs {row.model!r} to be listed in `models`")
            if isinstance(row.claimed, dict) and (odd := row.claimed.keys() - self.datasets.keys()):
                raise ValueError(f"the row {row.label!r} has a claim for {odd.pop()!r}, which is no dataset")
        self.seeds, self.modalities = list(dict.fromkeys(self.seeds)), list(dict.fromkeys(self.modalities))
        return self


def load_study(study: str | Path) -> Study:
    """A study from its file, or a shipped one by name, whose paths start from the current folder."""
    path = Path(study).expanduser()
    base = path.parent
    if not path.is_file():
        shipped = str(study).lower().removesuffix(".toml")
        if shipped not in SHIPPED:
            raise unknown_name("study file or shipped study", str(study), SHIPPED)
        path, base = SHIPPED[shipped], Path()
    common, asked = {}, {}
    for typed, value in read_study(path).items():
        key = _SINGULAR.get(typed.lower(), typed.lower())
        if key in asked:
            raise InputError(f"{path}: `{key}` is set twice. Keep one.")
        if key in (*RUN_KEYS, "name"):
            asked[key] = value
        else:
            common[typed] = value
    try:
        return Study(**{"name": path.stem, **asked}, base=base, common=common)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}: {f'in `{place}`: ' if place else ''}{cause}.") from None
