"""The defaults of `bench audit` and `bench leakage`. It imports little, since `--help` shows them."""

from bench.sandbox.limits import GIB, Limits

TIMEOUT_SECONDS = 3600
LONG_RUN_SECONDS = 5  # of processor time
MEMORY_GIB = Limits().memory // GIB
PERMUTATIONS = 10
