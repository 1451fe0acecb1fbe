"""Calling the function behind a source, with the options that its signature asks for."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.data.options import SELECTING, Options
from bench.data.recordings import Recordings
from bench.data.sources.source_file import SourceTable
from bench.data.store import Source
from bench.data.windows import Windows


@dataclass(frozen=True)
class SourceFunction:
    typed: str  # what the user called it
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()

    def call(self, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """What the function returns, and the options that it did not take."""
        if "options" in self._keywords():
            return self._result({"options": options}), {}
        taken = {name: value for name, value in options.items() if self._takes(name, value)}
        left = {name: value for name, value in options.items() if name not in taken}
        for name in left:
            if name not in Options.model_fields:
                choices = [*self._keywords(), *Options.model_fields]
                raise unknown_name(f"option for {Path(self.typed).name}:", name, choices)
        return self._result(taken), left

    def _keywords(self) -> list[str]:
        return [parameter.name for parameter in _parameters(self.function, inspect.Parameter.KEYWORD_ONLY)]

    def _takes(self, name: str, value: Any) -> bool:
        if name in self._keywords():
            return True
        if not _parameters(self.function, inspect.Parameter.VAR_KEYWORD):
            return False
        # `subjects=5` is a count, for a source that makes its subjects; ids come as text or in lists.
        is_count = name in SELECTING and isinstance(value, int)
        return is_count or name not in Options.model_fields

    def _result(self, keywords: Mapping[str, Any]) -> Any:
        try:
            result = self.function(*self.arguments, **keywords)
        except Exception as error:
            built_in = getattr(self.function, "__module__", "").startswith("bench.")
            if built_in or isinstance(error, InputError):
                raise
            raise InputError(f"The source {self.typed} raised {type(error).__name__}: {error}") from error
        if not isinstance(result, SourceTable | Source | Recordings | Windows):
            raise InputError(
                f"{self.typed} gave a {type(result).__name__}, not windows. "
                "Return what bench.from_arrays, bench.from_epochs or bench.load returns."
            )
        return result


def plug_in(typed: str, target: Any, argument: str = "") -> SourceFunction:
    """A user's source is windows, or a function that returns them."""
    if not callable(target):
        return SourceFunction(typed, lambda: target)
    positional = _parameters(
        target, inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    )
    if argument and not positional:
        raise InputError(f"The source {typed} takes no argument. Leave out the colon and what follows it.")
    needs_one = any(parameter.default is parameter.empty for parameter in positional)
    if argument or needs_one:
        return SourceFunction(typed, target, (argument,))
    return SourceFunction(typed, target)


def _parameters(function: Callable[..., Any], *kinds: Any) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter for parameter in parameters if parameter.kind in kinds]
