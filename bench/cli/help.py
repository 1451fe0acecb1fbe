"""Each command's `--help`: its options grouped by purpose, and an example at the end."""

from typing import Any

from typer.core import TyperCommand

# An option goes in the first group that names it. The rest are the command's own, and come first.
_GROUPS = {
    "Training": "set grid modality order device",
    "Which data": "subjects sessions tasks events event-column channels rename bad-channels encoding",
    "Cutting windows": "paradigm frequencies window start span step",
    "Preprocessing": "reference notch band rate baseline reject regress",
    "Limits and running": "timeout long-run memory python trusted seed seeds jobs scheduler resume",
}

_EXAMPLES = {
    "run": "bench run --data manifest.csv --paradigm imagery --model csp,adaptive --out run",
    "audit": "bench audit pipeline.joblib --geometry 22x512@128 --out audit",
    "leakage": "bench leakage --data manifest.csv --out leakage",
    "gate": "bench gate audit/audit.json --model pipeline.joblib --policy policy.toml",
    "score": "bench score predictions.csv --out scored",
    "package": "bench package --model adaptive --data manifest.csv --out model.zip",
    "predict": "bench predict model.zip new.edf --step 0.5 --out answers.csv",
    "compare": "bench compare run-a run-b --out comparison",
    "explain": "bench explain --model csp --data manifest.csv --out explained",
    "data": "bench data recordings/",
    "list": "bench list",
    "cache": "bench cache --clear",
}


def _heading(command: str, parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "Arguments"
    name = parameter.opts[0].removeprefix("--")
    if (command, name) == ("gate", "baseline"):  # an earlier result, and not an interval of the signal
        return "Options"
    for heading, names in _GROUPS.items():
        if name in names.split():
            return heading
    return "Options"


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Arguments", "Options", *_GROUPS)}
        for parameter in self.get_params(ctx):
            row = parameter.get_help_record(ctx)
            if row is not None:
                rows[_heading(str(self.name), parameter)].append(row)
        for heading, options in rows.items():
            if options:
                with formatter.section(heading):
                    formatter.write_dl(options)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        # Written as it is, since a wrapped command could not be pasted.
        formatter.write(f"\nExample:\n  {_EXAMPLES[str(self.name)]}\n")
