"""Every name of the API reference has an example in its docstring, and the example works."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import bench

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
MODULES = {name: module for module, name in re.findall(r"^::: (?:bench\.)?(\S+)\.(\w+)$", PAGE, re.MULTILINE)}


def test_the_reference_lists_every_public_name():
    assert set(dir(bench)) <= MODULES.keys()


@pytest.mark.parametrize("name", MODULES)
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documented = getattr(import_module(f"bench.{MODULES[name]}"), name)
    names = {"bench": bench, "np": np, name: documented}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(documented), names, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
