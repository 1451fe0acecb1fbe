"""What a study file says to run. Its other keys describe data, and are the source's to read."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from bench.core.errors import InputError, unknown_name
from bench.core.files import read_toml
from bench.data.options import listed_names
from bench.data.sources.source_file import RUN_KEYS
from bench.protocols.few_shot import FEW_SHOT, parse_shots
from bench.protocols.registry import canonical_name
from bench.results.study import Measure
from bench.stats.measurement import Metric, parse_metric
from bench.studies import SHIPPED
from bench.studies.overrides import USUAL_PROTOCOL

Modality = Annotated[Literal["eeg", "fnirs", "both"], BeforeValidator(lambda name: str(name).lower())]
_PLURALS = {"dataset": "datasets", "model": "models", "modality": "modalities", "seed": "seeds"}


def _several(value: Any) -> Any:
    return listed_names(value) if isinstance(value, str | int) else value


def source_label(source: str) -> str:
    """A short name for a source: `eegmat` for eegmat:DIR, and a file's stem."""
    kind, _, argument = source.partition(":")
    if kind.lower() in ("simulated", "moabb"):
        return source
    is_drive_letter = len(kind) == 1
    if argument and not is_drive_letter and not kind.endswith(".py"):
        return kind
    return Path(source).stem or source


def _datasets_by_name(value: Any) -> Any:
    if isinstance(value, str):  # one source, whose commas are its own
        value = [value]
    return _tables_by_name(value, "source", default_name=source_label)


def _models_by_name(value: Any) -> Any:
    return _tables_by_name(_several(value), "model", default_name=str)


def _tables_by_name(value: Any, key: str, default_name: Callable[[str], str]) -> Any:
    """From any of `["a"]`, `[{name = "a", ...}]`, `{a = "..."}` and `{a = {...}}`. Bare text is the `key`."""
    if isinstance(value, dict):
        return {name: {key: item} if isinstance(item, str) else item for name, item in value.items()}
    if not isinstance(value, list):
        return value  # for pydantic to refuse
    tables: dict[str, Any] = {}
    for item in value:
        table = dict(item) if isinstance(item, dict) else {key: item}
        if not isinstance(table.get("name", table.get(key)), str):
            raise ValueError(f"each entry needs a `name` or a `{key}`, in quotes")
        name = table.pop("name", None) or default_name(str(table.get(key)))
        if name in tables:
            raise ValueError(f"{name!r} is listed twice; give each a `name` of its own")
        tables[name] = table
    return tables


class Row(BaseModel, extra="forbid"):
    label: str = ""
    model: str = ""
    modality: Modality | None = None
    protocol: str | None = None
    variant: str | None = None
    check: Literal["leakage", "package"] | None = None
    # A figure for the dataset of that name, or one for all of the study's datasets.
    claimed: dict[str, Annotated[float, Field(ge=0)]] | Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _has_a_label(self) -> Self:
        if not self.model and self.check != "leakage":
            raise ValueError("a row needs a `model`")
        if not self.label:
            parts = (self.check, self.model, self.modality, self.variant, self.protocol)
            self.label = " ".join(part for part in parts if part)
        return self

    @property
    def claims(self) -> list[float]:
        if isinstance(self.claimed, dict):
            return list(self.claimed.values())
        return [] if self.claimed is None else [self.claimed]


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
        claims = [claim for row in self.rows for claim in row.claims]
        if self.measure != "cost" and any(claim > 1 for claim in claims):
            raise ValueError("a claim must lie between 0 and 1; write 97.3% as 0.973")
        return self


class Study(BaseModel):
    name: str  # empty without a file
    base: Path  # where its paths start
    common: dict[str, Any]  # source keys above the datasets, which all of them share
    datasets: Annotated[dict[str, dict[str, Any]], BeforeValidator(_datasets_by_name)] = {}
    models: Annotated[dict[str, dict[str, Any]], BeforeValidator(_models_by_name)] = {}
    protocol: str = USUAL_PROTOCOL
    metric: Annotated[Metric | None, BeforeValidator(parse_metric)] = None
    modalities: Annotated[list[Modality], BeforeValidator(_several)] = []
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], BeforeValidator(_several), Field(min_length=1)] = [0]
    shots: Annotated[tuple[int, ...], BeforeValidator(parse_shots)] = ()
    variants: dict[str, dict[str, Any]] = {}  # by name, the source options that each sets
    tables: list[TableSpec] = []
    grid: dict[str, dict[str, list[Any]]] = {}  # by model, the values to select among for each parameter
    resume: bool = False
    against: str | None = None  # the model that each of the others is tested against, in place of every pair
    shipped: bool = False  # it comes with bench, so its paths were not written for the user's machine

    @classmethod
    def without_file(cls) -> Self:
        """One that leaves every choice to the command."""
        return cls(name="", base=Path(), common={})

    @property
    def has_file(self) -> bool:
        return bool(self.name)

    @model_validator(mode="after")
    def _drop_repeats(self) -> Self:
        self.seeds = list(dict.fromkeys(self.seeds))
        self.modalities = list(dict.fromkeys(self.modalities))
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        if self.against is not None and self.against not in self.models:
            raise ValueError(f"`against` needs {self.against!r} to be listed in `models`")
        for model in self.grid:
            if model not in self.models:
                raise ValueError(f"`grid` needs {model!r} to be listed in `models`")
        for table in self.tables:
            for row in table.rows:
                self._require_known_names(row)
        return self

    @model_validator(mode="after")
    def _shots_have_a_protocol(self) -> Self:
        protocols = [self.protocol, *(row.protocol or "" for table in self.tables for row in table.rows)]
        if not self.shots or FEW_SHOT in map(canonical_name, protocols):
            return self
        if "protocol" in self.model_fields_set:
            raise ValueError(f"`shots` are the budgets of {FEW_SHOT}, but the protocol is {self.protocol}")
        self.protocol = FEW_SHOT
        return self

    def _require_known_names(self, row: Row) -> None:
        if row.model and row.model not in self.models:
            raise ValueError(f"the row {row.label!r} needs {row.model!r} to be listed in `models`")
        if row.variant is not None and row.variant not in self.variants:
            raise ValueError(f"the row {row.label!r} needs {row.variant!r} to be listed in `variants`")
        if isinstance(row.claimed, dict):
            for dataset in row.claimed:
                if dataset not in self.datasets:
                    raise ValueError(
                        f"the row {row.label!r} has a claim for {dataset!r}, which is no dataset"
                    )


def load_study(study: str | Path) -> Study:
    """A study from its file, or a shipped one by name, whose paths start from the current folder."""
    path = Path(study).expanduser()
    base = path.parent
    if not path.is_file():
        shipped = str(study).lower().removesuffix(".toml")
        if shipped not in SHIPPED:
            raise unknown_name("study file or shipped study", str(study), SHIPPED)
        path = SHIPPED[shipped]
        base = Path()
    run_keys, source_keys = _divided_keys(path)
    run_keys.setdefault("name", path.stem)
    try:
        return Study(**run_keys, base=base, common=source_keys, shipped=path in SHIPPED.values())
    except ValidationError as error:
        raise InputError(f"{path}: {_fault_text(error)}.") from None


def _divided_keys(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's keys that say what to run, under their usual spelling, and those that describe a source."""
    run_keys: dict[str, Any] = {}
    source_keys = {}
    for typed, value in read_toml(path).items():
        key = _PLURALS.get(typed.lower(), typed.lower())
        if key in run_keys:
            raise InputError(f"{path}: `{key}` is set twice. Keep one.")
        if key in (*RUN_KEYS, "name"):
            run_keys[key] = value
        else:
            source_keys[typed] = value
    return run_keys, source_keys


def _fault_text(error: ValidationError) -> str:
    """The first fault, with its place as a person counts: `seeds 1` is the first seed."""
    fault = error.errors()[0]
    cause = str(fault["ctx"]["error"]) if fault["type"] == "value_error" else fault["msg"]
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    cause = cause.rstrip(".")
    return f"in `{place}`: {cause}" if place else cause
