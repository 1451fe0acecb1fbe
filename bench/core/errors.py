"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Unusable input or arguments. The message names the cause and the remedy; the CLI exits with 2.

    Examples:
        >>> try:
        ...     bench.load("simulated:subjects=3", subjects="S99")
        ... except bench.InputError as error:
        ...     print("S99" in str(error))
        True
    """


class AlreadyCutError(InputError):
    """An option that needs recordings was given for windows that are already cut."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name outside `choices`, with the nearest spelling."""
    choices = list(choices)
    of_a_step = [choice for choice in choices if choice.endswith(f"__{name}")]  # in a scikit-learn pipeline
    nearest = of_a_step[-1:] or get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices) or 'none'}.")
