"""What the gate demands of an audit, as a TOML file sets it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from bench.core.errors import InputError, unknown_name
from bench.core.files import read_toml
from bench.core.text import first_fault

RULES_ONLY = "rules-only"
Settings = TypeVar("Settings", bound=BaseModel)
Score = Annotated[float, Field(ge=0, le=1)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Policy(BaseModel, frozen=True, extra="forbid", strict=True, allow_inf_nan=False):
    required: list[str] = []  # checks that must have run, beside the built-in ones
    waivers: dict[str, Reason] = {}  # check -> why its failure, warning or skip is accepted
    rules_only: bool = False  # overlook what would only break in live use
    warnings_fail: bool = False
    min_score: Score | None = None  # on all windows
    min_lower_bound: Score | None = None  # of that score's 95% interval over subjects
    min_unseen_score: Score | None = None  # on the subjects that the ZIP was not trained on
    max_latency_ms: float | None = Field(None, gt=0)  # at the 99th percentile


def load_policy(policy: str | Path | Policy | None) -> Policy:
    """The policy in a TOML file, or the one named `rules-only`, or the default."""
    if policy is None:
        return Policy()
    if isinstance(policy, Policy):
        return policy
    if str(policy).lower() == RULES_ONLY:
        return Policy(rules_only=True)
    path = Path(policy).expanduser()
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a TOML file as the policy, or {RULES_ONLY}.")
    return read_settings(path, Policy, {"waivers": 'Write each waiver under [waivers], as check = "reason".'})


def read_settings(path: Path, model: type[Settings], hints: Mapping[str, str] | None = None) -> Settings:
    """A TOML file as `model`. `hints` says, for some keys, how their value is written."""
    settings = read_toml(path)
    unknown = sorted(settings.keys() - model.model_fields.keys())
    if unknown:
        raise unknown_name(f"setting in {path}:", unknown[0], model.model_fields)
    try:
        return model(**settings)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        hint = (hints or {}).get(key, "")
        raise InputError(f"{path}: {first_fault(error)}. {hint}".strip()) from error
