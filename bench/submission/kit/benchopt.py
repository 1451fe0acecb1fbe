"""The part of benchopt that a submission can touch."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:  # a model's own Python may be 3.10
    from typing import Self


class _Parametrised:
    name: ClassVar[str | None] = None
    parameters: ClassVar[dict[str, Any]] = {}
    requirements: ClassVar[list[str]] = []

    def __init__(self, **parameters: Any) -> None:
        pass

    @classmethod
    def get_instance(cls, **parameters: Any) -> Self:
        """Parameters go to the constructor, and become attributes unless those exist already."""
        instance = cls(**parameters)
        for name, value in parameters.items():
            if not hasattr(instance, name):
                setattr(instance, name, value)
        return instance

    def get_seed(self, **_: bool) -> int:
        return 42


class BaseSolver(_Parametrised):
    def skip(self, **objective: Any) -> tuple[bool, str | None]:
        return False, None

    def warm_up(self) -> None:
        pass

    def pre_run_hook(self, stop_val: Any) -> None:
        pass


class BaseDataset(_Parametrised):
    pass


class BaseObjective(_Parametrised):
    pass


class safe_import_context(nullcontext[Any]):
    """An import that fails inside it fails the run, as it does on the server, which is in debug mode."""

    failed_import = False

    def __init__(self) -> None:
        super().__init__(self)
