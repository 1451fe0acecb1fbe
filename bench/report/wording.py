"""Numbers, lists and labels as every page writes them."""

from collections.abc import Sequence

SIMULATED = "simulated data"
MODALITY_NAMES = {"eeg": "EEG", "fnirs": "fNIRS"}
INTERVAL = ("95% low", "95% high")  # the heads of an interval's two columns
READ_THE_FINDINGS = "Read the findings below before quoting these scores."
_SMALLEST_P = 0.001


def listed(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b and 9 more`."""
    if len(names) > most:
        shown = names[: most - 1]
        names = [*shown, f"{len(names) - len(shown)} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def sentences(*parts: str) -> str:
    """One text of those that are not empty."""
    return " ".join(part for part in parts if part)


def number(value: float | None, signed: bool = False) -> str:
    """To three decimals; empty for None."""
    if value is None:
        return ""
    return f"{value:+z.3f}" if signed else f"{value:z.3f}"


def numbers(*values: float | None, signed: bool = False) -> list[str]:
    return [number(value, signed) for value in values]


def interval_text(ends: Sequence[float] | None, signed: bool = False) -> str:
    if ends is None:
        return ""
    return " to ".join(numbers(*ends, signed=signed))


def with_interval(value: float, ends: Sequence[float], signed: bool = False) -> str:
    return f"{number(value, signed)} (95% interval {interval_text(ends, signed)})"


def effect_size_text(size: float | None) -> str:
    return "" if size is None else f"{size:z.2f}"


def p_text(p: float | None) -> str:
    """For a table's cell."""
    if p is not None and p < _SMALLEST_P:
        return f"<{_SMALLEST_P}"
    return number(p)


def p_phrase(p: float) -> str:
    """For a sentence."""
    return f"p < {_SMALLEST_P}" if p < _SMALLEST_P else f"p = {number(p)}"


def marked(text: str, simulated: bool) -> str:
    """A title that says so if its figures come from simulated data."""
    return f"{text} ({SIMULATED})" if simulated else text


def figure_footer(simulated: bool) -> str:
    return SIMULATED if simulated else ""


def ended(claim: str, simulated: bool) -> str:
    """A verdict with its full stop, which says so if it rests on simulated data."""
    return f"{claim} on {SIMULATED}." if simulated else f"{claim}."
