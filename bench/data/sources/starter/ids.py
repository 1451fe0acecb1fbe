"""Subjects, sessions and runs, as far as the paths of a folder's recordings tell them."""

import re
from collections import defaultdict
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from bench.core.text import abridged
from bench.data.identifiers import id_key
from bench.data.ingest.readers import is_fnirs_file
from bench.data.metadata import natural_key, natural_sorted
from bench.data.session_order import stage_of
from bench.data.sources.starter.words import Role, Word, words_of

_LETTER_ID = re.compile(r"(?i)[sp]\d+")  # a subject; or a session, if the subject is known
_DATE_DIGITS = 8


@dataclass(eq=False)
class PathIds:
    path: PurePath
    words: list[Word] = field(repr=False)  # those that have not been put to use yet
    subject: str = ""
    session: str = ""
    run: str = ""
    split: str = ""
    condition: str = ""  # what else the path says, such as `rest`
    time: str = ""

    def having(self, role: Role) -> list[Word]:
        return [word for word in self.words if word.role == role]

    def take(self, words: Sequence[Word]) -> str:
        """The words as one id. They are used up."""
        for word in words:
            self.words.remove(word)
        return "-".join(dict.fromkeys(word.text for word in words))


def ids_from_paths(paths: Sequence[PurePath], folder_name: str = "") -> tuple[list[PathIds], list[str]]:
    """Each path's ids, in recorded order, and a sentence on each guess that the user should check."""
    rows = [PathIds(path, words_of(path)) for path in paths]
    checks = _find_subjects(rows, folder_name)
    strays = [row for row in rows if not row.subject]
    if strays:
        names = abridged([row.path.name for row in strays], 5)
        checks.append(f"Unlike the others, these name no subject. Fill it in, or delete the row: {names}.")
    rows = [row for row in rows if row.subject]
    checks += _unify_subjects(rows)
    _drop_common_words(rows)
    for row in rows:
        row.time = max((word.text for word in row.having("time")), key=len, default="")
        row.session = row.take(row.having("session"))
        row.run = row.take(row.having("run"))
    _use_splits(rows)
    if not any(row.session for row in rows):
        checks += _sessions_from_times(rows) or _sessions_from_words(rows)
    for row in rows:
        _use_remaining_words(row)
    rows.sort(key=_recorded_order)
    return rows + strays, checks + _number_runs(rows)


def _find_subjects(rows: Sequence[PathIds], folder_name: str) -> list[str]:
    named = {row: row.having("subject")[-1] for row in rows if row.having("subject")}
    if _are_most(named, rows):
        for row, word in named.items():
            row.subject = row.take([word])
        return []
    only_subject = _subject_of_folder(folder_name)
    guessed = {} if only_subject else _likeliest_subjects(rows)
    if not guessed:
        for row in rows:
            row.subject = only_subject or "1"
        return ["The paths name no subject, so all recordings were taken to be of one person."]
    for row, word in guessed.items():
        row.subject = row.take([word])
    subjects = natural_sorted(word.text for word in guessed.values())
    if all(_LETTER_ID.fullmatch(subject) for subject in subjects):
        return []
    return [f"No path says `subject`, so these were taken for people: {abridged(subjects)}."]


def _are_most(some: Sized, rows: Sized) -> bool:
    return len(some) > len(rows) / 2


def _subject_of_folder(name: str) -> str:
    """The id in a name such as `subject01` or `S01`, or ""."""
    words = words_of(PurePath(name, "_"))
    if len(words) == 1 and (words[0].role == "subject" or _LETTER_ID.fullmatch(words[0].text)):
        return words[0].text
    return ""


def _likeliest_subjects(rows: Sequence[PathIds]) -> dict[PathIds, Word]:
    """The first word that tells the paths apart, unless an id such as S01 comes first or has more values."""
    common = _common_words(rows)
    first_words: dict[PathIds, Word] = {}
    letter_ids: dict[PathIds, Word] = {}
    for row in rows:
        for word in row.having("subject") + row.having("unknown"):
            # A number that all paths begin with is the id of the only subject.
            if word not in common or (word.text.isdecimal() and word == row.words[0]):
                first_words.setdefault(row, word)
            if _LETTER_ID.fullmatch(word.text):
                letter_ids.setdefault(row, word)
    if not _are_most(letter_ids, rows):
        return first_words if _are_most(first_words, rows) else {}
    come_first = all(row.words[0] == word for row, word in letter_ids.items())
    have_more_values = len(set(letter_ids.values())) > len({first_words.get(row) for row in letter_ids})
    if come_first or have_more_values or not _are_most(first_words, rows):
        return letter_ids
    return first_words


def _common_words(rows: Sequence[PathIds]) -> set[Word]:
    return set.intersection(*(set(row.words) for row in rows))


def _unify_subjects(rows: Sequence[PathIds]) -> list[str]:
    """Give each person one id, and drop its repetitions, as in `ann/ann_1.edf`."""
    spellings = defaultdict(list)
    for row in rows:
        spellings[id_key(row.subject)].append(row.subject)
    # As in `s1/subj01.edf`. One path alone could not show that s1 is not its session.
    also_by_letter = all(_lettered(row) for row in rows) and len(spellings) > 1
    for row in rows:
        row.take([word for word in row.words if _repeats_subject(word, row.subject)])
        if also_by_letter:
            row.take(_lettered(row))
        row.subject = spellings[id_key(row.subject)][0]
    joined = [" = ".join(natural_sorted(names)) for names in spellings.values() if len(set(names)) > 1]
    return [f"These were taken for one person each: {abridged(joined)}."] if joined else []


def _lettered(row: PathIds) -> list[Word]:
    """The words that are a letter and the subject's number."""
    words = [word for word in row.having("unknown") if _LETTER_ID.fullmatch(word.text)]
    return [word for word in words if id_key(word.text[1:]) == id_key(row.subject)]


def _repeats_subject(word: Word, subject: str) -> bool:
    if word.role == "subject":
        return True
    # In `1_1.edf` the second number is a run, and in `s01_s1.edf` the second id is a session.
    return word.role == "unknown" and not word.text.isdecimal() and word.text.lower() == subject.lower()


def _drop_common_words(rows: Sequence[PathIds]) -> None:
    """A word that every path has tells nothing. A number may be one path's session and another's run."""
    common = _common_words(rows)
    for row in rows:
        row.words = [
            word
            for word in row.words
            if word not in common or word.role in ("session", "run") or word.text.isdecimal()
        ]


def _use_splits(rows: Sequence[PathIds]) -> None:
    """`train` and `test` are a split if they part the people, and sessions if one person has both."""
    if not all(row.having("split") for row in rows):
        return
    splits = [row.take(row.having("split")[:1]) for row in rows]
    pairs = {(row.subject, split) for row, split in zip(rows, splits, strict=True)}
    parts_the_people = len(pairs) == len({row.subject for row in rows})
    for row, split in zip(rows, splits, strict=True):
        if parts_the_people:
            row.split = split
        elif not row.session:
            row.session = split


def _sessions_from_times(rows: Sequence[PathIds]) -> list[str]:
    if not all(row.time for row in rows):
        return []
    # Where something else tells a day's recordings apart, the day is the session.
    by_day = any(row.run or row.having("condition") for row in rows)
    digits = _DATE_DIGITS if by_day else None
    for of_subject in _groups(rows, "subject"):
        times = sorted({row.time[:digits] for row in of_subject})
        for row in of_subject:
            row.session = str(times.index(row.time[:digits]) + 1)
    unit = "day" if by_day else "time"
    return [f"Each {unit} in the names was taken for a session. Those of one sitting should share a number."]


def _sessions_from_words(rows: Sequence[PathIds]) -> list[str]:
    """A second id such as S2, else a folder below the subject's, else the first of two numbers."""
    chosen = []
    for row in rows:
        unknown = row.having("unknown")
        numbers = [word for word in unknown if word.text.isdecimal()]
        lettered = [word for word in unknown if re.fullmatch(r"(?i)s\d+", word.text)]
        folders = [word for word in unknown if word in _below_subject(row)]
        spare_numbers = numbers if row.run else numbers[:-1]
        chosen.append([*lettered, *folders, *spare_numbers][:1])
    if not all(chosen):
        return []
    for row, words in zip(rows, chosen, strict=True):
        row.session = row.take(words)
    sessions = natural_sorted(row.session for row in rows)
    return [f"These were taken for sessions, in this order: {abridged(sessions)}."]


def _below_subject(row: PathIds) -> list[Word]:
    """The words of the folders that lie within the subject's folder."""
    folders = [word for word in words_of(row.path) if word.in_folder]
    for place, word in enumerate(folders):
        if id_key(word.text) == id_key(row.subject):
            return folders[place + 1 :]
    return []


def _use_remaining_words(row: PathIds) -> None:
    numbers = [word for word in row.having("unknown") if word.text.isdecimal()]
    if not row.run:
        row.run = row.take(numbers)
    rest = [word for word in row.words if word.role != "time" and word not in numbers]
    row.condition = row.take(rest)


def _recorded_order(row: PathIds) -> tuple[Any, ...]:
    stage = stage_of(row.session)
    session = (-1 if stage is None else stage, natural_key(row.session))
    return natural_key(row.subject), session, row.time, natural_key(row.run), natural_key(str(row.path))


def _number_runs(rows: Sequence[PathIds]) -> list[str]:
    """Number a session's runs unless their paths do. The EEG and the fNIRS of a run get the same number."""
    order_is_known = True
    for session in _groups(rows, "subject", "session"):
        fnirs = [row for row in session if is_fnirs_file(row.path)]
        eeg = [row for row in session if row not in fnirs]
        for files in (eeg, fnirs):
            runs = {row.run for row in files}
            if len(runs) == len(files) and "" not in runs:
                continue
            if len({row.time for row in files}) < len(files):
                order_is_known = False
            for number, row in enumerate(files, 1):
                row.run = str(number)
    if order_is_known:
        return []
    return ["Runs were numbered in the order of their names. Renumber them if they were recorded in another."]


def _groups(rows: Sequence[PathIds], *fields: str) -> list[list[PathIds]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(getattr(row, name) for name in fields)].append(row)
    return list(groups.values())
