"""What a command puts in place of a study file's choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bench.core.errors import InputError
from bench.engine.entries import Models, Parameters
from bench.protocols.few_shot import FEW_SHOT, parse_shots
from bench.protocols.registry import protocol_name
from bench.stats.measurement import Metric

USUAL_PROTOCOL = "loso"
_MOST_SEEDS = 100


@dataclass(frozen=True)
class Overrides:
    """What is None, or empty, is left to the file."""

    data: Sequence[Any] = ()
    models: Models | None = None
    parameters: Parameters = None
    protocol: Any = None
    modality: str | None = None
    metric: Metric | None = None
    seed: int | None = None
    seeds: int | Sequence[int] | None = None  # how many, or which
    options: Mapping[str, Any] = field(default_factory=dict)  # of every source
    shots: Sequence[int] = ()  # the budgets of few-shot

    def with_shots(self, typed: Any) -> "Overrides":
        """Budgets need no --protocol beside them, as only few-shot has any."""
        shots = parse_shots(typed)
        if not shots:
            return self
        if self.protocol and protocol_name(self.protocol) != FEW_SHOT:
            raise InputError(
                f"--shots are the budgets of {FEW_SHOT}, but the protocol is {protocol_name(self.protocol)}. "
                "Leave one of the two out."
            )
        return replace(self, protocol=FEW_SHOT, shots=shots)

    def chosen_seeds(self, in_file: Sequence[int] = (0,)) -> list[int]:
        """A number of seeds counts up from `seed`."""
        if self.seeds is None:
            return list(in_file) if self.seed is None else [self.seed]
        if not isinstance(self.seeds, int):
            seeds = list(dict.fromkeys(self.seeds))
            if not seeds or min(seeds) < 0:
                raise InputError(f"The seeds {seeds} are not usable. Give one or more, each 0 or more.")
            return seeds
        if not 1 <= self.seeds <= _MOST_SEEDS:
            raise InputError(f"--seeds {self.seeds} is not usable. Give how many, from 1 to {_MOST_SEEDS}.")
        first = in_file[0] if self.seed is None else self.seed
        return list(range(first, first + self.seeds))
