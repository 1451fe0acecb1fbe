"""One vocabulary of classes, however each recording spells its events."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.metadata import natural_sorted


def event_key(name: str) -> str:
    """Equal for `Left` and `left `, for `S  1` and `S1`, and for `4.0` and `4`."""
    key = "".join(unicodedata.normalize("NFKC", name).split()).casefold()
    return re.sub(r"^(-?\d+)\.0*$", r"\1", key)


def spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each event key's commonest spelling; lower case wins a tie."""
    spelled: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], not name.isascii(), name.swapcase())):
        plain = " ".join(name.split())
        spelled.setdefault(event_key(name), event_key(name) if re.fullmatch(r"-?\d+\.0*", plain) else plain)
    return spelled


def likely_slips(counts: Mapping[str, int]) -> list[str]:
    """A sentence on each rare class that is spelt almost as a common one is. Digits tell classes apart."""
    said = []
    for name, count in counts.items():
        common = [
            other for other in counts if counts[other] > 3 * count and not re.search(r"\d", name + other)
        ]
        said += [
            f"The class {name!r} may be a slip for {meant!r}."
            for meant in get_close_matches(name, common, 1, 0.8)
        ]
    return said


def class_map(events: Mapping[str, str]) -> dict[str, str]:
    """A user's event-to-class map by event key, with one spelling for each class."""
    spelled = spellings(Counter(events.values()))
    table: dict[str, str] = {}
    for event, label in events.items():
        if not label.strip():
            raise InputError(f"The event {event!r} has no class. Write it as {event}=CLASS.")
        if table.setdefault(event_key(event), spelled[event_key(label)]) != spelled[event_key(label)]:
            raise InputError(f"The event {event!r} is mapped to two classes. Keep one of them.")
    return table


def check_events(events: Mapping[str, str], found: Mapping[str, int], keys: set[str], source: str) -> None:
    """Refuse a mapped event that never occurs, as its class would silently shrink or vanish."""
    missing = [repr(event) for event in events if event_key(event) not in keys]
    if missing:
        raise InputError(f"{source} has no event {abridged(missing)}. Its events are: {tally(found)}.")


def tally(counts: Mapping[str, int]) -> str:
    return (
        abridged(
            [f"{name} ({counts[name]:,})" if counts[name] else name for name in natural_sorted(counts)], 30
        )
        or "none"
    )
