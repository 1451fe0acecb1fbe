"""The `bench` command. Each subcommand is a thin file that imports its work only when called."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from bench.cli.help import GroupedCommand
from bench.core.errors import InputError

COMMANDS = (
    "run",
    "audit",
    "leakage",
    "gate",
    "score",
    "package",
    "predict",
    "compare",
    "explain",
    "data",
    "list",
    "cache",
)
_INTERRUPTED = 130  # the exit status after Ctrl-C

app = typer.Typer(
    help="Leak-free benchmarks and submission audits for EEG and EEG+fNIRS decoders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    app.command(_name, cls=GroupedCommand)(import_module(f"bench.cli.{_name}").command)


def main() -> None:
    """Exit with 0 on success, 1 if an audit or gate failed, and 2 for unusable input."""
    try:
        app(prog_name="bench")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            print("Stopped. Finished folds are kept, as are finished audits under --out.", file=sys.stderr)
        raise
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        atexit.register(gc.freeze)  # with torch loaded, the last collections take half a second
