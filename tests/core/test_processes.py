"""Workers are forked only where no other thread runs, and give the same values either way."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys, threading
import numpy
from bench.core.processes import in_processes

sys.only_in_this_process = True
if sys.argv[1] == "threaded":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
calls = [lambda number=number: (number**2, hasattr(sys, "only_in_this_process")) for number in range(3)]
for _ in range(2):
    print(sorted(in_processes(calls, 2)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
@pytest.mark.parametrize(("parent", "forked"), [("alone", True), ("threaded", False)])
def test_workers_are_forked_unless_another_thread_runs(parent, forked):
    done = subprocess.run([sys.executable, "-c", SCRIPT, parent], capture_output=True, text=True, timeout=120)
    expected = str([(number, (number**2, forked)) for number in range(3)])
    assert done.stdout.splitlines() == [expected, expected]
    assert not done.stderr
