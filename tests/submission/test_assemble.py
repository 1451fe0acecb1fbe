import pytest

from bench.core.errors import InputError
from bench.core.plugins import load_object
from bench.models.solvers.linear import LinearPredictor, softmax
from bench.submission.packaging.assemble import assemble

SOURCE = """
import math
import socket
from functools import cache

from bench.models.solvers.linear import spread

# Doubles it.
FACTOR = 2
unused = socket.AF_INET


@cache
def scale():
    return FACTOR * math.e**0


def feature(x, unused=1):
    from bench.models.solvers.linear import (
        softmax,
    )

    return [scale() * value * unused for value in softmax(spread(x))]
"""


def test_it_follows_what_is_used_and_nothing_else(tmp_path):
    (tmp_path / "own.py").write_text(SOURCE)
    feature = load_object(f"{tmp_path / 'own.py'}:feature")
    source, namespace = assemble([feature]), {}
    exec(source, namespace)
    x = namespace["np"].arange(6.0).reshape(3, 2) ** 2
    assert namespace["feature"](x) == feature(x)
    assert "# Doubles it." in source
    assert not [word for word in ("bench", "socket", "logistic_path") if word in source]


def test_base_classes_come_first():
    namespace = {}
    exec(assemble([LinearPredictor]), namespace)
    assert issubclass(namespace["LinearPredictor"], namespace["Predictor"])


def test_two_definitions_of_one_name_are_refused(tmp_path):
    (tmp_path / "own.py").write_text("def softmax(x):\n    return x\n")
    with pytest.raises(InputError, match="Rename one"):
        assemble([softmax, load_object(f"{tmp_path / 'own.py'}:softmax")])


def test_a_lambda_is_refused():
    with pytest.raises(InputError, match="top level"):
        assemble([lambda x: x])
