"""What a confined program may use."""

import math
import threading
from dataclasses import dataclass

GIB = 2**30


@dataclass(frozen=True)
class Limits:
    """For one worker and its children."""

    memory: int = 8 * GIB
    disk: int = 4 * GIB
    output: int = 64 * 2**20  # bytes printed
    processes: int = 64
    load_seconds: float = 900.0
    call_seconds: float = 60.0


class TimeBudget:
    """Seconds that a program's workers share. It adds up their time, however many of them run at once."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.spent = 0.0
        self._lock = threading.Lock()

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def charge(self, seconds: float) -> None:
        with self._lock:
            self.spent += seconds
