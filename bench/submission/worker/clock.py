"""A clock that can be set, for the process in which a model's answers are compared across dates.

It moves what `time` and `datetime` give, and with them pandas. Native code that asks the system itself,
as `numpy.datetime64("now")` does, still gets the true time.
"""

import ctypes
import datetime
import gc
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from bench.sandbox.observer import Observer
from bench.submission.worker import origins

_NANOSECONDS = 10**9
_TICK = 1e-4  # seconds that pass with each reading, so that a loop which waits for the clock ends


class FalseClock:
    """Notes an event of the kind "clock" when the model's own code reads it.

    For that code it moves only by readings, so that two runs see the same times. For libraries it runs on.
    """

    def __init__(self, observer: Observer, date: float) -> None:
        self.date = date  # seconds since 1970
        self.elapsed = 0.0  # seconds that seem to have passed since the process began
        self._observer = observer
        self._readings = 0
        self._true_monotonic = time.monotonic
        self._began = time.monotonic()
        self._patch_time()
        self._patch_datetime()

    def _read(self, is_date: bool = True) -> float:
        reader = sys._getframe(2)  # past this method and the patched function
        if origins.is_models(reader.f_code.co_filename):
            self._observer.note("clock")
            self._readings += 1
            running = self._readings * _TICK
        else:
            running = self._true_monotonic() - self._began
        return running + (self.date if is_date else self._began + self.elapsed)

    def _patch_time(self) -> None:
        true = SimpleNamespace(**vars(time))
        real_time = getattr(time, "CLOCK_REALTIME", None)
        functions: dict[str, Callable[..., Any]] = {
            "time": lambda: self._read(),
            "time_ns": lambda: round(_NANOSECONDS * self._read()),
            "clock_gettime": lambda clock: self._read(clock == real_time),
            "clock_gettime_ns": lambda clock: round(_NANOSECONDS * self._read(clock == real_time)),
            "localtime": lambda seconds=None: true.localtime(self._read() if seconds is None else seconds),
            "gmtime": lambda seconds=None: true.gmtime(self._read() if seconds is None else seconds),
            "ctime": lambda seconds=None: true.ctime(self._read() if seconds is None else seconds),
            "asctime": lambda moment=None: true.asctime(moment or true.localtime(self._read())),
            "strftime": lambda pattern, moment=None: true.strftime(
                pattern, moment or true.localtime(self._read())
            ),
        }
        for name in ("monotonic", "perf_counter"):
            functions[name] = lambda: self._read(is_date=False)
            functions[f"{name}_ns"] = lambda: round(_NANOSECONDS * self._read(is_date=False))
        vars(time).update(functions)

    def _patch_datetime(self) -> None:
        """`today` asks `time.time`. The other two ask the system, and are changed on the type itself:
        a subclass would miss every module that has imported `datetime` already.
        """

        def now(cls: Any, tz: Any = None) -> datetime.datetime:
            return cls.fromtimestamp(self._read(), tz)

        def utcnow(cls: Any) -> datetime.datetime:
            return cls(1970, 1, 1) + datetime.timedelta(seconds=self._read())

        (members,) = gc.get_referents(vars(datetime.datetime))  # the dict behind the read-only view
        members.update(now=classmethod(now), utcnow=classmethod(utcnow))
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))
