import shlex

import pytest
import typer
from typer.testing import CliRunner

from bench.cli import COMMANDS, app


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_every_option_and_ends_with_a_valid_example(name):
    command = typer.main.get_command(app).commands[name]
    text = CliRunner().invoke(app, [name, "--help"]).output
    for parameter in command.params:
        if parameter.param_type_name == "option":
            assert f"\n  {parameter.opts[0]}" in text
    program, called, *arguments = shlex.split(text.splitlines()[-1])
    assert (program, called) == ("bench", name)
    command.make_context(name, arguments)


def test_options_are_grouped_by_purpose():
    sections = CliRunner().invoke(app, ["run", "--help"]).output.split("\n\n")
    [preprocessing] = [section for section in sections if section.startswith("Preprocessing:")]
    assert "--band" in preprocessing
    assert "--model" not in preprocessing
