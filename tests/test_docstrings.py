"""Every public name has an example in its docstring, and the example works."""

import doctest
import inspect

import numpy as np
import pytest

import bench


@pytest.mark.parametrize("name", dir(bench))
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = inspect.getdoc(getattr(bench, name))
    example = doctest.DocTestParser().get_doctest(docstring, {"bench": bench, "np": np}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
