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
from typing import Any

from bench.sandbox.observer import Observer
from bench.submission.worker import origins

_NANOSECONDS = 10**9


class ShiftedClock:
    """Notes an event of the kind "clock" when the model's own code reads it."""

    def __init__(self, observer: Observer, ahead: float) -> None:
        self.ahead = ahead  # seconds by which the date is wrong
        self.skipped = 0.0  # seconds that seem to have passed since the process began, on every clock
        self._observer = observer
        self._true_time = time.time
        self._patch_time()
        self._patch_datetime()

    def _offset(self, is_date: bool) -> float:
        reader = sys._getframe(2)  # past this method and the patched function
        if origins.is_models(reader.f_code.co_filename):
            self._observer.note("clock")
        return self.skipped + self.ahead if is_date else self.skipped

    def _patch_time(self) -> None:
        for name in ("time", "monotonic", "perf_counter", "clock_gettime"):
            if hasattr(time, name):
                setattr(time, name, self._shifted(name, unit=1))
                setattr(time, f"{name}_ns", self._shifted(f"{name}_ns", unit=_NANOSECONDS))
        for name in ("localtime", "gmtime", "ctime"):
            setattr(time, name, self._now_by_default(getattr(time, name)))
        true_strftime = time.strftime
        true_asctime = time.asctime

        def strftime(pattern: str, moment: Any = None) -> str:
            return true_strftime(pattern, moment or time.localtime(self._true_time() + self._offset(True)))

        def asctime(moment: Any = None) -> str:
            return true_asctime(moment or time.localtime(self._true_time() + self._offset(True)))

        vars(time).update(strftime=strftime, asctime=asctime)

    def _shifted(self, name: str, unit: int) -> Callable[..., float]:
        original = getattr(time, name)

        def read(*clock: int) -> float:
            is_date = name.startswith("time") or clock == (getattr(time, "CLOCK_REALTIME", None),)
            return original(*clock) + round(unit * self._offset(is_date))

        return read

    def _now_by_default(self, original: Callable[[float], Any]) -> Callable[..., Any]:
        def convert(seconds: float | None = None) -> Any:
            if seconds is None:
                seconds = self._true_time() + self._offset(True)
            return original(seconds)

        return convert

    def _patch_datetime(self) -> None:
        """`today` asks `time.time`. The other two ask the system, and are changed on the type itself:
        a subclass would miss every module that has imported `datetime` already.
        """

        def now(cls: type[datetime.datetime], tz: Any = None) -> datetime.datetime:
            return cls.fromtimestamp(self._true_time() + self._offset(True), tz)

        def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
            moment = cls.fromtimestamp(self._true_time() + self._offset(True), datetime.timezone.utc)  # noqa: UP017
            return moment.replace(tzinfo=None)

        (members,) = gc.get_referents(vars(datetime.datetime))  # the dict behind the read-only view
        members.update(now=classmethod(now), utcnow=classmethod(utcnow))
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))
