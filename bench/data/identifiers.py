"""Ids of subjects, sessions and runs, and the names of the columns that hold them, as users spell them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from bench.core.errors import InputError

_NEARLY_EQUAL = 0.85  # difflib's ratio; `sesion` and `sessions` reach it against `session`
# A word before an id that only says what the id stands for, as in `sub-S1` and `Subject 1`.
_PREFIX = re.compile(r"(?:sub|subj|subject|participant|ses|sess|session)(?:[\W_]+|(?=\d))(?=.)")


def plain_id(typed: str) -> str:
    """An id without what programs add: they save 1 as 1.0 or 1E+00, and macOS spells é in two characters."""
    plain = unicodedata.normalize("NFKC", typed)
    if re.fullmatch(r"\d(\.\d+)?[eE]\+\d\d", plain) and float(plain).is_integer():
        return str(int(float(plain)))
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain)


def id_key(name: str) -> tuple[str | int, ...]:
    """Equal for `S1`, `s1`, `S01`, `S_1` and `sub-S1`, but not for `1_11` and `11_1`."""
    plain = plain_id(name.strip()).casefold()
    prefix = _PREFIX.match(plain)
    if prefix:
        plain = plain[prefix.end() :]
    parts = re.findall(r"\d+|[^\d\s_.-]+", plain)
    return tuple(int(part) if part.isdecimal() else part for part in parts) or (name,)


def check_spellings(sessions: Iterable[tuple[str, str]], source: str) -> None:
    """Refuse one person, or one session, under two ids: it would be on both sides of a split.

    `sessions` holds pairs of a subject and a session.
    """
    subject_spellings: dict[object, str] = {}
    session_spellings: dict[object, str] = {}
    for subject, session in dict.fromkeys(sessions):
        first = subject_spellings.setdefault(id_key(subject), subject)
        if first != subject:
            raise InputError(
                f"{source} has the subjects {first!r} and {subject!r}. Spell one person's id one way; "
                "if they are two people, give them ids that differ more."
            )
        first = session_spellings.setdefault((subject, id_key(session)), session)
        if first != session:
            raise InputError(
                f"{source} has the sessions {first!r} and {session!r} of subject {subject}. "
                "Spell one session's id one way."
            )


def misspelt(name: str, known: Collection[str], present: Collection[str]) -> str | None:
    """The known column or key that `name` nearly spells, if that one is not present itself.

    Other columns are the user's business, but a misspelt `session` would change the score.
    """
    if name in known:
        return None
    absent = [other for other in known if other not in present]
    nearest = get_close_matches(name.lower(), absent, n=1, cutoff=_NEARLY_EQUAL)
    return nearest[0] if nearest else None
