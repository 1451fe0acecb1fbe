"""One vocabulary of classes, however each recording spells its events."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from typing import Self

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.metadata import natural_sorted
from bench.data.windows import DataWarning

_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0*$")  # as a column of floats holds it
_ENDS_IN_LONE_LETTER = re.compile(r"(?<![^\W_])[^\W\d_]$")  # `a`, `key a` and `char_a`, but not `T1a`
_FINAL_STOP = re.compile(r"(?<=[^\W\d_]{2})\.$")  # after a word
CLASSES_MERGED = "classes-merged"  # the code of a warning
RENAME_ONE = "If they are two, give them names that differ more."
_MOST_EVENTS_LISTED = 30
# A slip of the pen is rare, and differs from what was meant in a letter or so.
_MOST_SHARE_OF_A_SLIP = 1 / 3
_LEAST_LIKENESS_OF_A_SLIP = 0.8  # difflib's ratio
_NEGATIONS = ("non", "no", "not", "un", "in", "a")


def _tidy(name: str) -> str:
    """A name with single spaces, and `4.0` as `4`."""
    composed = unicodedata.normalize("NFC", name)
    return _WHOLE_NUMBER.sub(r"\1", " ".join(composed.split()))


@lru_cache(maxsize=4096)  # a recording names the same few events thousands of times
def _cased_key(name: str) -> str:
    """Equal for `S  1` and `S1`, and for `4.0` and `4`. A space between digits tells `1 12` from `11 2`."""
    tidy = _tidy(unicodedata.normalize("NFKC", name))
    return re.sub(r"(?<!\d) | (?!\d)", "", tidy)


def event_key(name: str) -> str:
    """Equal for every spelling of an event, whatever its case, its spacing and a final stop."""
    return _FINAL_STOP.sub("", _cased_key(name).casefold())


def class_order(events: Mapping[str, str]) -> tuple[str, ...]:
    """The classes of a user's event map, in the order typed."""
    return tuple(dict.fromkeys(_typed_classes(events).values()))


def _typed_classes(events: Mapping[str, str]) -> dict[str, str]:
    """For each spelling of a class in a user's map, the one that stands."""
    counts = Counter(events.values())
    class_map = ClassMap.found(counts, keep_apart=events)
    classes = {}
    for label in counts:
        spellings = [other for other in counts if class_map.class_of(other) == class_map.class_of(label)]
        classes[label] = " ".join(_commonest(spellings, counts).split())
    return classes


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in dict.fromkeys(names):
        groups[event_key(name)].append(name)
    return groups


def cases_kept_apart(typed_events: Iterable[str]) -> list[str]:
    """The keys of the events that a user's map names in more than one case."""
    groups = _by_key(typed_events)
    return [key for key, names in groups.items() if len({_cased_key(name) for name in names}) > 1]


def _case_matters(spellings: Collection[str]) -> bool:
    """Whether two spellings of one key differ just in a lone last letter, as a speller's `a` and `A` do."""
    cased = {_cased_key(name) for name in spellings if _ENDS_IN_LONE_LETTER.search(name.strip())}
    return any(key[:-1] + key[-1].swapcase() in cased - {key} for key in cased)


def _commonest(spellings: Iterable[str], counts: Mapping[str, int]) -> str:
    """Plain letters, and then lower case, win a tie."""
    return min(spellings, key=lambda name: (-counts[name], not name.isascii(), name.swapcase()))


@dataclass
class ClassMap:
    """Which class each event belongs to."""

    by_cased_key: dict[str, str] = field(default_factory=dict)
    by_key: dict[str, str] = field(default_factory=dict)  # for events whose case does not matter
    typed_events: Mapping[str, str] = field(default_factory=dict)  # the map as the user wrote it

    @classmethod
    def found(cls, counts: Mapping[str, int], keep_apart: Iterable[str] = ()) -> Self:
        """Each event as a class, under its commonest spelling.

        Spellings that differ in case are one class, but for lone letters and for those in `keep_apart`.
        """
        class_map = cls()
        apart = cases_kept_apart(keep_apart)
        for key, names in _by_key(counts).items():
            if key in apart or _case_matters(names):
                for name in names:
                    class_map.by_cased_key.setdefault(_cased_key(name), _tidy(name))
            else:
                class_map.by_key[key] = _tidy(_commonest(names, counts))
        return class_map

    @classmethod
    def typed(cls, events: Mapping[str, str], found: Iterable[str], already_classes: bool = False) -> Self:
        """A user's map, for the events `found`. Case counts only where the map or the events need it to.

        Events that are `already_classes` were kept apart on purpose, however alike they are.
        """
        class_map = cls(typed_events=events)
        apart, found_by_key = cases_kept_apart(events), _by_key(found)
        classes = _typed_classes(events)
        for event, typed_label in events.items():
            label = classes[typed_label]
            if not label:
                raise InputError(f"The event {event!r} has no class. Write it as {event}=CLASS.")
            if class_map.by_cased_key.setdefault(_cased_key(event), label) != label:
                raise InputError(f"The event {event!r} is mapped to two classes. Keep one of them.")
            key = event_key(event)
            spellings = found_by_key.get(key, [])
            case_matters = len(spellings) > 1 if already_classes else _case_matters(spellings)
            if not case_matters and key not in apart:
                class_map.by_key[key] = label
        return class_map

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys([*self.by_cased_key.values(), *self.by_key.values()]))

    def class_of(self, *names: str) -> str:
        """The class of the first of an event's names that has one, or ""."""
        for name in names:
            if _cased_key(name) in self.by_cased_key:
                return self.by_cased_key[_cased_key(name)]
            if event_key(name) in self.by_key:
                return self.by_key[event_key(name)]
        return ""

    def check_all_occur(self, counts: Mapping[str, int], source: str, aliases: Iterable[str] = ()) -> None:
        """Refuse a mapped event that never occurs, as its class would silently shrink or vanish."""
        names = [*counts, *aliases]
        cased_keys = {_cased_key(name) for name in names}
        keys = {event_key(name) for name in names} & self.by_key.keys()
        missing = [
            repr(event)
            for event in self.typed_events
            if _cased_key(event) not in cased_keys and event_key(event) not in keys
        ]
        if missing:
            raise InputError(f"{source} has no event {abridged(missing)}. Its events are: {tally(counts)}.")

    def merged_spellings(self, counts: Mapping[str, int]) -> list[DataWarning]:
        """Warnings on the events, and on the classes of a typed map, whose spellings were joined."""
        events = [names for key, names in _by_key(counts).items() if key in self.by_key]
        classes = defaultdict(list)
        for typed_label, label in _typed_classes(self.typed_events).items():
            classes[label].append(typed_label)
        return [
            *merge_warnings(events, counts, "To keep them apart, list each in --events."),
            *merge_warnings(classes.values(), Counter(self.typed_events.values()), RENAME_ONE),
        ]


def merge_warnings(
    groups: Iterable[Sequence[str]], counts: Mapping[str, int], remedy: str
) -> list[DataWarning]:
    """A warning if any of these groups of spellings, each taken for one class, really differ."""
    merged = []
    for names in groups:
        if len({_tidy(name) for name in names}) > 1:
            merged.append(" and ".join(f"{name} ({counts[name]:,})" for name in natural_sorted(names)))
    if not merged:
        return []
    sentence = f"These spellings were taken for one class: {abridged(merged)}."
    return [DataWarning(code=CLASSES_MERGED, sentence=f"{sentence} {remedy}")]


def class_keys(*columns: Collection[str], keep_apart: Collection[str] = ()) -> dict[str, str]:
    """A key for each name, equal for the spellings of one class in columns that different programs wrote.

    Case counts where one column holds both `a` and `A`, or where `keep_apart` holds both cases of a name.
    """
    apart = cases_kept_apart(keep_apart)
    for column in columns:
        apart += [key for key, names in _by_key(column).items() if _case_matters(names)]
    names = {name for column in (*columns, keep_apart) for name in column}
    return {name: _cased_key(name) if event_key(name) in apart else event_key(name) for name in names}


def class_notes(counts: Mapping[str, int]) -> list[str]:
    """A sentence on classes that look so alike that one may have been meant."""
    notes = []
    alike = [" and ".join(names) for names in _by_key(counts).values() if len(names) > 1]
    if alike:
        notes.append(f"Classes that differ only in case were kept apart: {abridged(alike)}.")
    for name, count in counts.items():
        commoner = [other for other in counts if count < _MOST_SHARE_OF_A_SLIP * counts[other]]
        candidates = [other for other in commoner if _could_be_a_slip(name, other)]
        nearest = get_close_matches(name, candidates, n=1, cutoff=_LEAST_LIKENESS_OF_A_SLIP)
        if nearest:
            notes.append(f"The class {name!r} may be a slip for {nearest[0]!r}.")
    return notes


def _could_be_a_slip(name: str, other: str) -> bool:
    """Not if a number, a lone letter, a negation or another word tells them apart."""
    if re.search(r"\d", name + other) or event_key(name) == event_key(other):
        return False
    if re.search(r"(?i)[\W_][a-z]$|[a-z](?-i:[A-Z])$", name) and name[:-1] == other[:-1]:
        return False  # `hand_L` and `hand_R`, `taskA` and `taskB`
    shorter, longer = sorted((re.sub(r"[\W_]", "", each.casefold()) for each in (name, other)), key=len)
    if longer in [negation + shorter for negation in _NEGATIONS]:
        return False
    return len(longer) - len(shorter) <= 1


def tally(counts: Mapping[str, int]) -> str:
    """The names, each with its count where that is known."""
    entries = [f"{name} ({counts[name]:,})" if counts[name] else name for name in natural_sorted(counts)]
    return abridged(entries, _MOST_EVENTS_LISTED) or "none"
