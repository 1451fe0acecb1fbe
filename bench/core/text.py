"""Small pieces of sentences, for messages and reports."""

from collections.abc import Sequence
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def abridged(names: Sequence[str], most: int = 12) -> str:
    """A list for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def printable(text: str) -> str:
    """On one line, without the control characters that XML forbids and terminals obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def first_fault(error: Any) -> str:
    """Where a file first fails pydantic's validation, and why."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'its content'}: {fault['msg']}"
