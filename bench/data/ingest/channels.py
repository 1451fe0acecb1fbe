"""Channel names: one spelling for each, what kind of signal it is, and which ones a user asked for."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.options import Options
from bench.data.preprocessing.preparation import AVERAGE

# The rows of the 10-5 system, as it spells them. Each lies this many steps in front of Cz, where a step is
# 10% of the way from nasion to inion.
ROWS = {
    **{"N": 5, "NFp": 4.5, "Fp": 4, "AFp": 3.5, "AF": 3, "AFF": 2.5, "F": 2, "FFC": 1.5, "FFT": 1.5},
    **{"FC": 1, "FT": 1, "FCC": 0.5, "FTT": 0.5, "C": 0, "T": 0, "CCP": -0.5, "TTP": -0.5, "CP": -1},
    **{"TP": -1, "CPP": -1.5, "TPP": -1.5, "P": -2, "PPO": -2.5, "PO": -3, "POO": -3.5, "O": -4},
    **{"OI": -4.5, "I": -5},
}
_ROW = {row.casefold(): row for row in ROWS}
_POSITION = re.compile(r"([a-z]+?)(z|\d{1,2}h?)")
_MODERN_NAME = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # for the 10-20 system's old names
_TYPE_PREFIX = re.compile(r"(?i)^eeg[ _:.-]+(?=[a-z])")
_REFERENCE_SUFFIX = re.compile(r"(?i)-(ref|le|avg)$")

# Names of what is recorded beside EEG. Each pattern must match a whole name, in lower case.
_ANY_ENDING = r"([\W_\d].*|[xyz])?"  # but no further letter, so that `acc` does not match `accuracy`
_OTHER_SIGNALS = (
    r"[am][12]-[am][12]",  # between the ears
    r"pol[\W_].*|\$.*",  # Nihon Kohden's polygraphy
    r"exg(?!\W*channel)" + _ANY_ENDING,  # BioSemi's spare inputs; OpenBCI's `EXG Channel 0` is EEG
    r"(.*\W)?(aux|misc)" + _ANY_ENDING,
    r"(erg|bip|dc|gsr|eda|ppg|bvp|hr|ibi|analog|digital|other|not.?used|unnamed)" + _ANY_ENDING,
    r"(resp|temp|plet|pulse|s[ap]o2|photic|photo|breath|airflow|thor|abdo|snor).*",
    r"(acc|accel|gyro?|mag|mot|[xyz].dir)" + _ANY_ENDING,  # movement
    r"(accelero|gyroscope|magneto|quat).*|[xyz]",
    r"(pow|pm|delta|theta|alpha|beta|gamma)[\W_].*",  # what a headset derives from its EEG
)
CLOCK_COLUMN = r".*time.*|t|ts|sec|seconds|ms"
_HOUSEKEEPING = (
    CLOCK_COLUMN,
    r"date.*|.*clock.*",
    r"(counter|battery|packet|package|sample|sequence|buffer|fwbuffer).*|index|n|id",
    r"(cq|eq|hsi|sync)" + _ANY_ENDING,  # Emotiv's and Muse's flags
    r"raw.?cq|interpolated|headbandon|validation.*|.*(quality|impedance).*",
    r"(subject|participant|session|run|block|trial|epoch)" + _ANY_ENDING,
    r"marker.?(index|type)",  # Emotiv numbers its markers beside their values
)
CLASS_COLUMN = r"(label|class|condition|target|state|task)(s|es)?([\W_].*)?"
# EDF and its kin declare every channel as EEG, so the name has to tell. The first kind that matches stands.
_KIND_BY_NAME = {
    "eog": r".*eog.*|[hv]eo[a-z]?|[lr]oc(-.*)?",
    "ecg": r".*(ecg|ekg).*",
    "emg": r".*emg.*|chin.*",
    "misc": "|".join([*_OTHER_SIGNALS, *_HOUSEKEEPING]),
    "stim": r"status|(sti|din|trg|ttl)\W?\d*|(stim|trig|mark|event|annot).*|.*[\W_](trigger|marker)s?|"
    + CLASS_COLUMN,
}
_OPTICAL_KINDS = {"hbo": "hbo", "hbr": "hbr", "hbt": "misc"}  # total haemoglobin only repeats the other two
# A digital channel stays at one value for this share of its samples, and jumps by this share of its range.
_STEADY_SHARE, _JUMP_SHARE = 0.95, 0.05
_RISING_SHARE = 0.98  # of a clock's or a counter's steps; the others wrap around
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


def clashing(names: Sequence[str], new_names: Sequence[str]) -> list[str]:
    """Those of `names` whose new name is a spelling of another's."""
    uses = Counter(channel_key(new) for new in new_names)
    return [name for name, new in zip(names, new_names, strict=True) if uses[channel_key(new)] > 1]


def is_position(name: str) -> bool:
    """Whether a channel is named after a place of the 10-5 system."""
    position = _POSITION.fullmatch(tidy(name).casefold())
    return position is not None and position[1] in _ROW


def is_numbered_cap(names: Iterable[str]) -> bool:
    """Whether they count from A1 and B1 on, as BioSemi's do. A channel C3 is then not the site C3."""
    return any(re.fullmatch(r"B\d+", name) for name in names)


def kind_of(name: str, declared: str) -> str:
    """MNE's channel type, unless a channel declared as EEG is named as something else.

    Formats declare a trigger line as `misc` too, if they know only that it is not in volts.
    """
    named = _kind_by_name(name)
    if declared == "eeg" or (declared == "misc" and named == "stim"):
        return named
    return declared


def kind_in_array(name: str, modality: str) -> str:
    """The kind of a channel that comes without a type, in an array of EEG or of fNIRS."""
    named = _kind_by_name(name)
    if modality == "eeg":
        return named
    for word, kind in _OPTICAL_KINDS.items():
        if word in name.casefold():
            return kind
    return "hbo" if named == "eeg" else named


def _kind_by_name(name: str) -> str:
    name = tidy(name).casefold()
    for kind, pattern in _KIND_BY_NAME.items():
        if re.fullmatch(pattern, name):
            return kind
    return "eeg"


def is_digital(samples: np.ndarray) -> bool:
    """Whether one channel's (T,) or (N, T) samples are those of a trigger, a flag or a clock."""
    samples = np.atleast_2d(samples).astype(float)
    finite = samples[np.isfinite(samples)]
    if len(finite) == 0 or np.ptp(finite) == 0:
        return False
    steps = np.diff(samples, axis=1)
    steps = steps[np.isfinite(steps)]
    changes = steps[steps != 0]
    if len(changes) == 0:
        return True  # each window holds one value, as a label does
    # Slow EEG of coarse resolution is steady too, but moves in small steps.
    is_steady = len(changes) <= (1 - _STEADY_SHARE) * len(steps)
    jumps = np.abs(changes).mean() >= _JUMP_SHARE * np.ptp(finite)
    rises = np.mean(changes > 0) >= _RISING_SHARE
    return bool((is_steady and jumps) or rises)


def renamed(names: Sequence[str], options: Options, subject: str = "") -> list[str]:
    """`names` after the user's map. A subject's table comes before the general entries."""
    new_names = _by_key({old: new for old, new in options.rename.items() if isinstance(new, str)})
    for_subject = options.rename.get(subject)
    if isinstance(for_subject, dict):
        new_names |= _by_key(for_subject)
    return [new_names.get(channel_key(name), name) for name in names]


def _by_key(rename: Mapping[str, str]) -> dict[str, str]:
    new_names: dict[str, str] = {}
    for old, new in rename.items():
        first = new_names.setdefault(channel_key(old), new)
        if first != new:
            raise InputError(f"The option rename gives {old} twice, as {first} and as {new}. Keep one.")
    return new_names


def bad_everywhere(options: Options) -> list[str]:
    """The channels that the user leaves out of every recording."""
    return options.bad_channels if isinstance(options.bad_channels, list) else []


def bad_in_subject(options: Options, subject: str) -> list[str]:
    """The channels that the user wants interpolated in one subject."""
    return options.bad_channels.get(subject, []) if isinstance(options.bad_channels, dict) else []


def reference_channels(options: Options) -> list[str]:
    """The channels that the user names as the reference; none for the average."""
    return [name for name in options.reference or () if name.casefold() != AVERAGE]


def asks_for_shared(options: Options) -> bool:
    """Whether recordings may differ in their channels, of which only the shared ones are then kept."""
    return SHARED in [entry.casefold() for entry in options.channels or ()]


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


def nothing_chosen(available: Iterable[str], source: str) -> InputError:
    return InputError(
        f"{source} has no EEG or fNIRS channel. Choose from {abridged(list(available))} with --channels."
    )


def left_out_note(names: Iterable[str], kinds: Mapping[str, str]) -> str:
    listing = abridged([f"{name} ({kinds[name]})" for name in names])
    return f"Channels left out: {listing}."


def empty_note(names: Sequence[str], recording: str) -> str:
    return f"{recording} has no signal in {abridged(names)}, which became zeros."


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
