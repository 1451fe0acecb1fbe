"""The signal arrays of a windows file, under the rules for channels and units that recordings follow."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest import channels
from bench.data.ingest.units import KINDS_BY_MODALITY, MICRO, unit_factor
from bench.data.metadata import natural_codes
from bench.data.options import Options
from bench.data.sources.array_columns import row_blocks
from bench.data.windows import Facts, Rescaling, Signal, finite

_WINDOWS_JUDGED = 64  # of each session, for its unit
# EEG that varies by less is in volts: as millivolts it would be under 1 µV, which no scalp gives.
_LARGEST_IN_VOLTS = 1e-3


@dataclass(frozen=True, eq=False)
class Sessions:
    of_row: np.ndarray  # (N,) index into `names`
    names: list[str]  # for messages

    @staticmethod
    def of(columns: Mapping[str, np.ndarray], source: str) -> "Sessions":
        of_row = natural_codes(columns["subject"], columns["session"])
        _, first_rows = np.unique(of_row, return_index=True)
        names = []
        for subject, session in zip(
            columns["subject"][first_rows], columns["session"][first_rows], strict=True
        ):
            place = f"subject {subject}, session {session}" if session else f"subject {subject}"
            names.append(f"{source} ({place})")
        return Sessions(of_row, names)


@dataclass(frozen=True, eq=False)
class InspectedSignal:
    """One modality's array, with what is to be done to it."""

    signal: Signal  # as stored
    kinds: dict[str, str]  # of each channel
    sessions: Sessions
    factors: np.ndarray  # (sessions,) that bring each to µV or µmol/L
    scaled: np.ndarray  # (C,) mask of the channels that the factors apply to
    empty: np.ndarray  # (sessions, C) mask of the channels without a finite sample

    def read(self, rows: slice) -> np.ndarray:
        """Every channel of some windows, in its proper unit, with zeros in empty channels."""
        data = self.signal.data[rows]
        session = self.sessions.of_row[rows]
        if (self.factors != 1).any():
            factors = np.where(self.scaled, self.factors[session, None], 1)
            data = data * factors[..., None]
        if self.empty.any():
            data = np.where(self.empty[session, :, None], 0, data)
        return data

    def part(self, data: np.ndarray, names: Sequence[str]) -> Signal:
        """These channels of what `read` gave."""
        if tuple(names) != self.signal.channels:
            data = data[:, [self.signal.channels.index(name) for name in names]]
        return Signal(data, self.signal.sfreq, tuple(names))


def tidied(signal: Signal, source: str) -> Signal:
    """The signal under the usual spelling of its channels."""
    names = tuple(channels.tidy(name) for name in signal.channels)
    clashing = channels.clashing(signal.channels, names)
    if clashing:
        raise InputError(
            f"{source}: {abridged(clashing)} name the same channel. Give each a name of its own."
        )
    return replace(signal, channels=names)


def inspect_signal(signal: Signal, modality: str, sessions: Sessions, options: Options) -> InspectedSignal:
    """Read the array once, to find its triggers, its empty channels and each session's unit."""
    new_names = channels.renamed(signal.channels, options)
    kinds = np.array([channels.kind_in_array(name, modality) for name in new_names], dtype=object)
    share_the_unit = np.isin(kinds, KINDS_BY_MODALITY[modality])
    unnamed = [index for index, name in enumerate(new_names) if not channels.is_position(name)]
    triggers = _TriggerSearch([index for index in unnamed if kinds[index] == "eeg"])
    # By session, the windows that ask for each factor.
    votes: dict[int, Counter[float]] = defaultdict(Counter)
    has_signal = np.zeros((len(sessions.names), len(kinds)), bool)
    for rows in row_blocks(signal):
        block, session_of_row = signal.data[rows], sessions.of_row[rows]
        triggers.look_at(block)
        np.logical_or.at(has_signal, session_of_row, np.isfinite(block).any(axis=2))
        for session in np.unique(session_of_row).tolist():
            if options.rescale and share_the_unit.any() and votes[session].total() < _WINDOWS_JUDGED:
                windows = block[np.ix_(_spread_out(session_of_row == session), share_the_unit)]
                votes[session][_factor(windows, signal.sfreq, modality)] += len(windows)

    if len(triggers.found) < (kinds == "eeg").sum():  # if all look digital, they are the signal
        kinds[sorted(triggers.found)] = "stim"
    factors = np.ones(len(sessions.names))
    for session, counts in votes.items():
        factors[session], _ = counts.most_common(1)[0]
    scaled = share_the_unit & (kinds != "stim")
    empty = ~has_signal & has_signal.any(axis=1, keepdims=True)
    kind_by_name = dict(zip(signal.channels, kinds, strict=True))
    return InspectedSignal(signal, kind_by_name, sessions, factors, scaled, empty)


def _spread_out(mask: np.ndarray) -> np.ndarray:
    """Enough of the mask's rows to judge a unit by."""
    rows = np.flatnonzero(mask)
    return rows[:: max(1, len(rows) // _WINDOWS_JUDGED)]


def _factor(windows: np.ndarray, sfreq: float, modality: str) -> float:
    factor = unit_factor(windows, sfreq, modality)
    if modality == "eeg" and 1 < factor < MICRO:
        spread = finite(windows).std(axis=2)
        if spread.any() and np.median(spread[spread > 0]) < _LARGEST_IN_VOLTS:
            return MICRO
    return factor


class _TriggerSearch:
    """Finds the channels that look like a trigger, a label or a clock wherever they are not flat."""

    def __init__(self, candidates: list[int]) -> None:
        self.candidates = candidates
        self.found: set[int] = set()

    def look_at(self, block: np.ndarray) -> None:
        for channel in list(self.candidates):
            samples = block[:, channel]
            if channels.is_digital(samples):
                self.found.add(channel)
            elif samples.min() != samples.max():
                self.candidates.remove(channel)
                self.found.discard(channel)


def repairs(inspected: InspectedSignal, modality: str, source: str) -> Facts:
    """A record of what `InspectedSignal.read` changes."""
    facts = Facts()
    factors = inspected.factors.tolist()
    by_name = dict(zip(inspected.sessions.names, factors, strict=True))
    if len(set(factors)) == 1:
        by_name = {source: factors[0]}
    for name, factor in by_name.items():
        if modality == "eeg" and factor == MICRO:
            facts.notes.append("EEG in volts was converted to microvolts.")
        elif factor != 1:
            facts.rescaled.append(Rescaling(recording=name, quantity=modality, factor=factor))
            facts.notes.append(facts.rescaled[-1].sentence)
    for name, is_empty in zip(inspected.sessions.names, inspected.empty, strict=True):
        empty = np.array(inspected.signal.channels)[is_empty].tolist()
        if empty:
            facts.notes.append(channels.empty_note(empty, name))
    return facts
