"""The words of a recording's path, each with what it seems to stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from bench.data.ingest.readers.contents import stem_of

Role = Literal["subject", "session", "run", "time", "split", "condition", "unknown"]

# Words that are sure to name a session. Others, such as `baseline`, may name a class.
_SESSION = re.compile(r"(?i)pre|post|before|after|followup|am|pm|morning|evening")
_SPLITS = {
    **dict.fromkeys(("train", "training", "calibration"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_CONDITION = re.compile(
    r"(?i)rest(ing)?|baseline|task|relax(ed)?|active|idle|left|right|feet|foot|hands?|tongue|eyes?|eo|ec|open"
    r"|closed?|low|medium|high|easy|hard|\d?back|mi|motor|imagery|p300|ssvep|erp|oddball|math|arithmetic"
    r"|(non)?target|patients|controls|healthy"
)
_FILLER = re.compile(r"(?i)eeg|f?nirs|raw|data|epo|epochs|rec|record(ing)?s?|edf|bdf|gdf|fif|csv|snirf")

_START = r"(?<![a-z])"  # a keyword may follow a digit, as in S001R04, but no letter
_GAP = r"[-_ ]?"
_CLOCK = r"(?P<clock>[-._T ]?\d\d(?:[-._:]?\d\d){1,2})?"
_MONTH, _DAY, _YEAR = r"(?P<month>0\d|1[0-2])", r"(?P<day>[0-2]\d|3[01])", r"(?P<year>(?:19|20)\d\d)"
_DATES = (
    re.compile(rf"(?<!\d){_YEAR}[-._]?{_MONTH}[-._]?{_DAY}{_CLOCK}(?!\d)"),
    re.compile(rf"(?<!\d){_DAY}[-._]{_MONTH}[-._]{_YEAR}{_CLOCK}(?!\d)"),
    re.compile(rf"(?<!\d){_MONTH}[-._]{_DAY}[-._]{_YEAR}{_CLOCK}(?!\d)"),
)
# Each is tried in turn, and its group is the id.
_KEYWORDS: tuple[tuple[Role, str], ...] = (
    ("subject", rf"{_START}(?:subject|subj|sub|participant|person|user|volunteer|vp|pp){_GAP}([a-z]?\d+)"),
    ("subject", rf"{_START}(?:subject|subj|sub|participant)[-_ ](?!data|files|eeg)([a-z][a-z\d]*)"),
    ("session", rf"{_START}(?:session|sess|ses|day|visit){_GAP}(\d+)"),
    ("session", rf"{_START}(?:session|ses)-([a-z][a-z\d]*)"),
    ("run", rf"{_START}(?:(?:run|block|trial|part){_GAP}|r)(\d+)"),
    ("condition", rf"{_START}task-([a-z\d]+)"),
    ("condition", rf"{_START}(\d-?back|p300)"),
    # An id such as S01, which is not split into its letter and its number.
    ("unknown", rf"{_START}((?:patient|control|ctrl|[a-z]{{1,2}})\d+)"),
)
# The BCI competitions' A01T and B0104E: a subject, perhaps a session, and training or evaluation.
_COMPETITION = re.compile(r"([A-Z]\d\d)(\d\d)?([TE])")


@dataclass(frozen=True)
class Word:
    role: Role
    text: str  # the id without its keyword; for a time, its digits from the year down
    in_folder: bool


def words_of(path: PurePath) -> list[Word]:
    """The words of the folders and of the file's name, from left to right."""
    words = []
    for folder in path.parent.parts:
        words += _joined_unknowns([Word(role, text, True) for role, text in _split(folder)])
    return words + [Word(role, text, False) for role, text in _split(stem_of(path))]


def _joined_unknowns(words: list[Word]) -> list[Word]:
    """A folder such as `Ann Lee` or `pilot_2` names one thing."""
    if len(words) > 1 and all(word.role == "unknown" for word in words):
        return [Word("unknown", "_".join(word.text for word in words), True)]
    return words


def _split(text: str) -> Iterator[tuple[Role, str]]:
    competition = _COMPETITION.fullmatch(text)
    if competition:
        subject, session, phase = competition.groups()
        yield "subject", subject
        if session:
            yield "session", session
        yield "split", "train" if phase == "T" else "test"
        return
    found = _first_keyword(text)
    if found:
        role, value, match = found
        yield from _split(text[: match.start()])
        yield role, value
        yield from _split(text[match.end() :])
        return
    for word in re.findall(r"\d+|[^\W\d_]+", text):
        if not _FILLER.fullmatch(word):
            yield _plain_word(word)


def _first_keyword(text: str) -> tuple[Role, str, re.Match[str]] | None:
    """The role, the id and the place of a date or a keyword in the text."""
    for date in _DATES:
        match = date.search(text)
        if match:
            clock = re.sub(r"\D", "", match["clock"] or "")
            return "time", match["year"] + match["month"] + match["day"] + clock, match
    for role, pattern in _KEYWORDS:
        match = re.search(pattern, text, re.IGNORECASE)
        if match:
            return role, match[1], match
    return None


def _plain_word(word: str) -> tuple[Role, str]:
    if word.lower() in _SPLITS:
        return "split", _SPLITS[word.lower()]
    if _SESSION.fullmatch(word):
        return "session", word.lower()
    if _CONDITION.fullmatch(word):
        return "condition", word
    return "unknown", word
