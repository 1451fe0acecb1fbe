"""Ids of subjects, sessions and runs, and the names of the columns that hold them, as users spell them."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches

_NEARLY_EQUAL = 0.85  # difflib's ratio; `sesion` and `sessions` reach it against `session`


def plain_id(typed: str) -> str:
    """An id without what programs add: pandas saves 1 as 1.0, and macOS spells é in two characters."""
    composed = unicodedata.normalize("NFC", typed)
    return re.sub(r"^(\d+)\.0$", r"\1", composed)


def misspelt(name: str, known: Collection[str], present: Collection[str]) -> str | None:
    """The known column or key that `name` nearly spells, if that one is not present itself.

    Other columns are the user's business, but a misspelt `session` would change the score.
    """
    if name in known:
        return None
    absent = [other for other in known if other not in present]
    nearest = get_close_matches(name.lower(), absent, n=1, cutoff=_NEARLY_EQUAL)
    return nearest[0] if nearest else None
