"""Small parts of sentences, for messages and reports."""

from collections.abc import Mapping, Sequence
from typing import Any


def counted(count: int, noun: str) -> str:
    """As in "1 window", "2,000 windows" and "3 classes"."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def abridged(names: Sequence[str], most: int = 12) -> str:
    """A list for a message."""
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most} more"


def data_title(name: str, simulated: bool) -> str:
    """Simulated data are called so, also where they come under another name."""
    if simulated and "simulated" not in name:
        return f"{name} (simulated)"
    return name


def printable(text: str) -> str:
    """On one line, without the control characters that XML forbids and terminals obey."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def first_fault(error: Any) -> str:
    """Where a file first fails pydantic's validation, and why."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"])) or "its content"
    return f"{place}: {fault['msg']}"


def plain_value(value: Any) -> str:
    """A setting as a person would write it, with none of Python's brackets and quotes."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {_grouped(each)}" for name, each in value.items())
    if type(value) in (list, tuple):  # a class built on them may have a text of its own
        return ", ".join(_grouped(each) for each in value)
    if isinstance(value, float):
        return f"{value:g}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _grouped(value: Any) -> str:
    text = plain_value(value)
    return f"({text})" if isinstance(value, Mapping) or type(value) in (list, tuple) else text
