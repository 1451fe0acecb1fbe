"""`--data` and the flags that shape a source, written once for every command.

@with_source_options
def command(data: DataOption = "simulated", *, options: dict[str, Any]) -> None:
    windows = bench.load(data, **options)
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

SOURCE_HELP = (
    "simulated, FILE.npz, MANIFEST.csv, SOURCE.toml, a folder of recordings, "
    "a named dataset (see `bench list`) or file.py:name."
)
DataOption = Annotated[str, typer.Option("--data", metavar="SOURCE", help=SOURCE_HELP)]

# Option -> (placeholder, help). Values pass on as text: bench.data.options reads and checks them.
_LISTS = {
    "subjects": ("ID,...", "Keep these subjects."),
    "sessions": ("ID,...", "Keep these sessions."),
    "events": ("EVENT=CLASS,...", "Keep these events, as these classes: T1=left,T2=right."),
    "channels": ("NAME,...", "Keep these channels, kinds (eeg, eog, hbo, ...) or the `shared` ones."),
    "rename": ("OLD=NEW,...", "Rename channels before they are matched."),
    "frequencies": ("CLASS=HZ,...", "The frequency at which each class's stimulus flickers."),
    "tasks": ("TASK,...", "Keep these tasks of a BIDS folder."),
    "notch": ("HZ,...", "Remove these mains frequencies."),
    "reference": ("NAME,...", "Re-reference to these channels, or to their `average`."),
    "bad_channels": ("NAME,...", "Leave these channels out."),
}
_VALUES = {
    "paradigm": ("NAME", "imagery, erp, ssvep, cvep or workload: sets the usual window, band and rate."),
    "window": ("SECONDS", "Window length.  [default: 4, or the dataset's own]"),
    "start": ("SECONDS", "Time from an event to its window."),
    "step": ("SECONDS", "Cut each trial into windows this far apart."),
    "span": ("SECONDS", "How much of each trial or labelled recording to cut."),
    "rate": ("HZ", "Sampling rate.  [default: 120, or the dataset's own]"),
    "band": ("LOW,HIGH", "Band-pass the EEG, forward in time."),
    "baseline": ("FROM,TO", "Subtract the mean of this interval, in seconds from the event."),
    "reject": ("MICROVOLTS", "Drop windows that exceed this, peak to peak."),
    "regress": ("eyes", "Remove from each window what its EOG or forehead signals explain."),
    "event_column": ("NAME", "The column, or the channel, that names the events."),
    "encoding": ("NAME", "The encoding of text in your files, such as latin-1.  [default: UTF-8]"),
}


def _flag(name: str, kind: Any, placeholder: str, help_text: str) -> inspect.Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}", metavar=placeholder, help=help_text, show_default=False
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `options` parameter by the flags; it receives those that the user gave."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        options = {name: ",".join(arguments.pop(name, None) or ()) for name in _LISTS}
        options |= {name: arguments.pop(name, None) for name in _VALUES}
        command(**arguments, options={name: value for name, value in options.items() if value})

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "options"]
    parameters += [_flag(name, list[str] | None, *text) for name, text in _LISTS.items()]
    parameters += [_flag(name, str | None, *text) for name, text in _VALUES.items()]
    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
