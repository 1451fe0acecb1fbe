import subprocess
import sys
from importlib.metadata import version

import bench


def test_dir_shows_the_public_names_and_each_can_be_used():
    assert {"run", "audit", "gate", "list", "Decoder", "InputError"} <= set(dir(bench))
    for name in dir(bench):
        assert callable(getattr(bench, name)), name


def test_the_version_is_the_installed_one():
    assert bench.__version__ == version("bci-bench")


def test_a_star_import_keeps_the_built_in_list():
    names = {}
    exec("from bench import *", names)
    assert "run" in names
    assert "list" not in names


def test_importing_bench_loads_no_numerical_library():
    code = "import sys, bench.cli; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
