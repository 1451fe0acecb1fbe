"""What `bench list` returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ModelListing:
    summary: str
    modalities: tuple[str, ...]
    parameters: dict[str, Any]  # with their defaults
    grid: dict[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Listing:
    """All but `models` map a name to its summary."""

    models: dict[str, ModelListing]
    protocols: dict[str, str]
    sources: dict[str, str]
    checks: dict[str, str]
    leakage_checks: dict[str, str]
