"""Channel names: one spelling for each, what kind of signal it is, and which ones a user asked for."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.options import Options

# The rows of the 10-5 system, as it spells them.
_ROWS = "N NFp Fp AFp AF AFF F FFT FFC FT FC FTT FCC T C TTP CCP TP CP TPP CPP P PPO PO POO O OI I"
_ROW = {row.casefold(): row for row in _ROWS.split()}
_POSITION = re.compile(r"([a-z]+?)(z|\d{1,2}h?)")
_MODERN_NAME = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # for the 10-20 system's old names
_TYPE_PREFIX = re.compile(r"(?i)^eeg[ _:-]+(?=[a-z])")
_REFERENCE_SUFFIX = re.compile(r"(?i)-(ref|le|avg)$")

# EDF and its kin declare every channel as EEG, so the name has to tell.
_KIND_BY_NAME = {
    "eog": r".*eog.*|[lr]oc(-.*)?",
    "ecg": r".*(ecg|ekg).*",
    "emg": r".*emg.*|chin.*",
    "stim": r"status|sti\W?\d+|(stim|trig|mark|event|annot).*",
    "misc": r"[am][12]-[am][12]"  # between the ears
    r"|(exg|erg|aux|misc|bip|dc|gsr|eda|ppg|bvp|hr|ibi|cq|acc|accel|gyro?|mag)([\W_\d].*|[xyz])?"
    r"|(resp|temp|plet|pulse|s[ap]o2|photic|breath|airflow|thor|abdo|snor|accelero|gyroscope|counter"
    r"|battery|timestamp|packet).*",
}
BRAIN = ("eeg", "hbo", "hbr")
SHARED = "shared"  # in place of a list: the brain channels that every recording has
# The words that `--channels` takes in place of a name, and the kinds that each stands for.
_GROUPS = {
    "eeg": ("eeg",),
    "eog": ("eog",),
    "ecg": ("ecg",),
    "emg": ("emg",),
    "misc": ("misc",),
    "hbo": ("hbo",),
    "hbr": ("hbr",),
    "fnirs": ("hbo", "hbr"),
    SHARED: BRAIN,
}


def tidy(name: str) -> str:
    """`EEG C3`, `c3`, `C3..` and `EEG C3-REF` are all `C3`. A name that is no position keeps its case."""
    bare = _TYPE_PREFIX.sub("", name.strip(". "))
    bare = _REFERENCE_SUFFIX.sub("", bare)
    if not bare:
        return name
    position = _POSITION.fullmatch(bare.casefold())
    if position is None or position[1] not in _ROW:
        return bare
    row, column = position.groups()
    return _ROW[row] + column


def channel_key(name: str) -> str:
    """Equal for every spelling of a channel."""
    key = tidy(name).casefold()
    return _MODERN_NAME.get(key, key)


def as_spelled_in(available: Iterable[str], names: Iterable[str]) -> list[str]:
    """Those of `names` that are available, in the spelling that they have there."""
    spelling = {channel_key(name): name for name in available}
    return [spelling[channel_key(name)] for name in names if channel_key(name) in spelling]


def absent_from(available: Iterable[str], names: Iterable[str]) -> list[str]:
    """Those of `names` that are not available in any spelling."""
    keys = {channel_key(name) for name in available}
    return [name for name in names if channel_key(name) not in keys]


def kind_of(name: str, declared: str) -> str:
    """MNE's channel type, unless a channel declared as EEG is named as something else."""
    if declared != "eeg":
        return declared
    name = tidy(name).casefold()
    for kind, pattern in _KIND_BY_NAME.items():
        if re.fullmatch(pattern, name):
            return kind
    return "eeg"


def renamed(names: Sequence[str], options: Options, subject: str = "") -> list[str]:
    """`names` after the user's map. A subject's table comes before the general entries."""
    new_names = {channel_key(old): new for old, new in options.rename.items() if isinstance(new, str)}
    for_subject = options.rename.get(subject)
    if isinstance(for_subject, dict):
        new_names |= {channel_key(old): new for old, new in for_subject.items()}
    return [new_names.get(channel_key(name), name) for name in names]


def bad_everywhere(options: Options) -> list[str]:
    """The channels that the user leaves out of every recording."""
    return options.bad_channels if isinstance(options.bad_channels, list) else []


def bad_in_subject(options: Options, subject: str) -> list[str]:
    """The channels that the user wants interpolated in one subject."""
    return options.bad_channels.get(subject, []) if isinstance(options.bad_channels, dict) else []


def chosen(kinds: Mapping[str, str], options: Options) -> list[str]:
    """The channels to keep, of those in `kinds` (name to kind): in the order asked, or else as stored."""
    names: list[str] = []
    for entry in options.channels or [SHARED]:
        group = _GROUPS.get(entry.casefold())
        if group:
            names += [name for name, kind in kinds.items() if kind in group]
        else:
            names += as_spelled_in(kinds, [entry])
    bad = as_spelled_in(kinds, bad_everywhere(options))
    return [name for name in dict.fromkeys(names) if name not in bad]


def check_asked(kinds: Mapping[str, str], options: Options, source: str) -> None:
    """Refuse a channel or kind that no recording has: it is a slip of the pen."""
    asked = [*(options.channels or ()), *bad_everywhere(options)]
    if isinstance(options.bad_channels, dict):
        for names in options.bad_channels.values():
            asked += names
    groups = [word for word, group in _GROUPS.items() if set(group) & set(kinds.values())]
    missing = absent_from([*kinds, *groups, SHARED], asked)
    if missing:
        raise InputError(f"{source} has no channel {abridged(missing)}. It has: {abridged(list(kinds), 80)}.")
