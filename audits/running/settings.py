"""All that an audit depends on, apart from the model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.audits import defaults
from bench.audits.examination import Examination
from bench.audits.profile import COMPETITION, GENERAL, TaskProfile, load_profile, parse_geometry
from bench.audits.result import CheckResult
from bench.audits.submission.registry import CHECKS
from bench.core.errors import InputError
from bench.core.hashing import check_seed
from bench.core.plugins import resolve
from bench.data.windows import Windows
from bench.sandbox.limits import GIB, Limits
from bench.submission.model_file import ModelFile
from bench.submission.task import MOST_CLASSES

Check = Callable[[Examination], CheckResult]
# By keyword of `bench.audit`. The default of any other is None.
_DEFAULTS = {
    "timeout": defaults.TIMEOUT_SECONDS,
    "long_run": defaults.LONG_RUN_SECONDS,
    "memory": defaults.MEMORY_GIB,
    "seed": 0,
}
_MOST_MEMORY_GIB = 2**20
_UNITS = {"v": "V", "volt": "V", "uv": "uV", "\N{GREEK SMALL LETTER MU}v": "uV", "microvolt": "uV"}


@dataclass(frozen=True)
class AuditSettings:
    data: Windows | None = None
    source: Any = None  # `data` as the user named it
    source_options: Mapping[str, Any] = field(default_factory=dict)
    claim: float | None = None
    seed: int = 0
    seconds: float = defaults.TIMEOUT_SECONDS  # the time budget
    long_run_seconds: float = defaults.LONG_RUN_SECONDS
    limits: Limits = field(default_factory=Limits)
    own_checks: Mapping[str, Check] = field(default_factory=dict)
    geometry: str | None = None
    classes: int | None = None
    unit: str | None = None  # of the EEG that a model file takes
    profile: TaskProfile | None = None
    # The keywords of `bench.audit` that differ from their defaults, for reproducers.
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.source is None and self.data is None:
            self._refuse_what_needs_data()
        if self.claim is not None and not 0 <= self.claim <= 1:
            raise InputError(
                f"The claim is {self.claim:g}, but a score lies between 0 and 1. Write 38% as 0.38."
            )
        if not 0 < self.seconds < math.inf:
            raise InputError(f"The timeout is {self.seconds:g}. Give a positive number of seconds.")
        if not self.long_run_seconds >= 0:
            raise InputError(f"--long-run is {self.long_run_seconds:g}. Give a number of seconds, 0 or more.")
        check_seed(self.seed)
        is_class_count = type(self.classes) is int and 2 <= self.classes <= MOST_CLASSES
        if self.classes is not None and not is_class_count:
            raise InputError(
                f"--classes is {self.classes!r}. Give how many there are, from 2 to {MOST_CLASSES}."
            )
        if self.geometry is not None:
            parse_geometry(self.geometry)

    def _refuse_what_needs_data(self) -> None:
        given = [name for name, value in self.source_options.items() if value is not None]
        if self.claim is not None:
            given.insert(0, "claim")
        if given:
            raise InputError(f"--{given[0].replace('_', '-')} needs --data. Name the windows to score on.")

    def profile_for(self, file: ModelFile) -> TaskProfile:
        if self.profile is not None:
            return self.profile
        return COMPETITION if file.format == "zip" else GENERAL

    @property
    def labels_path(self) -> Path | None:
        """The file or folder that `--data` names, which no model may read."""
        if not isinstance(self.source, str | Path):
            return None
        text = str(self.source)
        for spelling in (text, text.partition(":")[2].partition(",")[0]):
            path = Path(spelling).expanduser()
            if spelling and path.exists():
                return path.resolve()
        return None


def audit_settings(
    source: Any, source_options: Mapping[str, Any], checks: str | Sequence[str | Check], **given: Any
) -> AuditSettings:
    """The settings, as yet without their `data`, from the keywords of `bench.audit`."""
    if not 1 <= given["memory"] <= _MOST_MEMORY_GIB:
        raise InputError(
            f"The memory limit is {given['memory']:g} GiB. Give at least 1, which torch may need."
        )
    changed = {name: value for name, value in given.items() if value != _DEFAULTS.get(name)}
    changed |= {name: value for name, value in source_options.items() if value is not None}
    return AuditSettings(
        source=source,
        source_options=source_options,
        claim=given["claim"],
        seed=given["seed"],
        seconds=given["timeout"],
        long_run_seconds=given["long_run"],
        limits=Limits(memory=int(given["memory"] * GIB)),
        own_checks=_own_checks(checks),
        geometry=given["geometry"],
        classes=given["classes"],
        unit=None if given["unit"] is None else _unit(given["unit"]),
        profile=None if given["profile"] is None else load_profile(given["profile"]),
        arguments={name: _as_literal(value) for name, value in changed.items()},
    )


def _unit(text: str) -> str:
    """The worker's name for a unit of EEG."""
    spelling = str(text).casefold().removesuffix("s")
    if spelling not in _UNITS:
        raise InputError(f"--unit is {text!r}. Give V for volts, as MNE has them, or uV for microvolts.")
    return _UNITS[spelling]


def _as_literal(value: Any) -> Any:
    """A value whose `repr` is Python source that needs no import."""
    if isinstance(value, TaskProfile):
        return value.model_dump(exclude_defaults=True)
    return str(value) if isinstance(value, Path) else value


def _own_checks(checks: str | Sequence[str | Check]) -> dict[str, Check]:
    """Users' checks by id: the function's or entry point's name, with hyphens."""
    found: dict[str, Check] = {}
    for given in [checks] if isinstance(checks, str) else checks:
        if isinstance(given, str):
            function = resolve("check", given, CHECKS)
            name = given.rpartition(":")[2]
        else:
            function = given
            name = getattr(given, "__name__", "check")
        name = name.replace("_", "-")
        if not callable(function):
            raise InputError(
                f"{given} is not a function. A check takes an Examination and gives a CheckResult."
            )
        if name.lower() in CHECKS or name in found:
            raise InputError(f"A check named {name!r} runs already. Give your own another name.")
        found[name] = function
    return found
