"""Channel names: one spelling for each, what kind of signal it is, and which ones a user asked for."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.options import Options

# The rows of the 10-5 system, as it spells them.
_ROWS = "N NFp Fp AFp AF AFF F FFT FFC FT FC FTT FCC T C TTP CCP TP CP TPP CPP P PPO PO POO O OI I"
_ROW = {row.casefold(): row for row in _ROWS.split()}
_POSITION = re.compile(r"([a-z]+?)(z|\d{1,2}h?)")
_RENAMED = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # the 10-20 system's old names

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
KINDS = {kind: (kind,) for kind in (*BRAIN, "eog", "ecg", "emg", "misc")} | {"fnirs": ("hbo", "hbr")}
SHARED = "shared"  # in place of a list: the brain channels that every recording has


def tidy(name: str) -> str:
    """`EEG C3`, `c3`, `C3..` and `EEG C3-REF` are all `C3`. A name that is no position keeps its case."""
    name = re.sub(r"(?i)^eeg[ _:-]+(?=[a-z])|-(ref|le|avg)$", "", name.strip(". ")) or name
    position = _POSITION.fullmatch(name.casefold())
    return _ROW[position[1]] + position[2] if position and position[1] in _ROW else name


def channel_key(name: str) -> str:
    """Equal for every spelling of a channel."""
    key = tidy(name).casefold()
    return _RENAMED.get(key, key)


def kind_of(name: str, declared: str) -> str:
    """MNE's channel type, unless a channel declared as EEG is named as something else."""
    if declared != "eeg":
        return declared
    name = tidy(name).casefold()
    return next((kind for kind, pattern in _KIND_BY_NAME.items() if re.fullmatch(pattern, name)), "eeg")


def renamed(names: Sequence[str], options: Options, subject: str = "") -> list[str]:
    """`names` after the user's map. A subject's own table comes before the general entries."""
    own = options.rename.get(subject)
    entries = [*options.rename.items(), *(own.items() if isinstance(own, dict) else ())]
    table = {channel_key(old): new for old, new in entries if isinstance(new, str)}
    return [table.get(channel_key(name), name) for name in names]


def chosen(kinds: Mapping[str, str], options: Options) -> list[str]:
    """The channels to keep, of those in `kinds` (name to kind): in the order asked, or else as stored."""
    by_key = {channel_key(name): name for name in kinds}
    names: list[str] = []
    for entry in options.channels or [SHARED]:
        wanted = BRAIN if entry.casefold() == SHARED else KINDS.get(entry.casefold())
        if wanted:
            names += [name for name, kind in kinds.items() if kind in wanted]
        elif channel_key(entry) in by_key:
            names.append(by_key[channel_key(entry)])
    bad = (
        {channel_key(name) for name in options.bad_channels} if isinstance(options.bad_channels, list) else ()
    )
    return [name for name in dict.fromkeys(names) if channel_key(name) not in bad]


def check_asked(kinds: Mapping[str, str], options: Options, source: str) -> None:
    """Refuse a channel or kind that no recording has: it is a slip of the pen."""
    keys = {channel_key(name) for name in kinds}
    keys |= {SHARED} | {entry for entry, wanted in KINDS.items() if set(wanted) & set(kinds.values())}
    bad = options.bad_channels
    asked = [*(options.channels or ()), *(bad if isinstance(bad, list) else chain(*bad.values()))]
    missing = [entry for entry in asked if channel_key(entry) not in keys]
    if missing:
        raise InputError(f"{source} has no channel {abridged(missing)}. It has: {abridged(list(kinds), 80)}.")
