"""The ways in which a confined program can fail. Messages may quote the program's own words."""

SIGNAL_STATUS = 128  # a shell reports a signal as this plus its number


class ProgramError(Exception):
    """Something that the confined program did wrong."""

    def __init__(self, message: str, *, advice: str = "", trace: str = "") -> None:
        super().__init__(message)
        self.advice = advice  # the cure, where whoever raised the error knows it
        self.trace = trace  # the program's own traceback


class Raised(ProgramError):
    """The program raised an exception; its process lives on."""


class WrongDevice(Raised):
    """The program mixed tensors of two devices, or took one for an array although it was not on the CPU."""


class Died(ProgramError):
    """The program's process crashed, exited or garbled its replies."""


class OverLimit(Died):
    """The program was stopped at a limit on time, memory, disk, processes or output."""


class OutOfTime(OverLimit):
    """The time budget that all of the program's processes share is used up."""


class Unsupported(ProgramError):
    """The program needs a package or a call that its Python lacks. The program itself may be sound."""

    def __init__(self, message: str, *, package: str, installed: bool, trace: str = "") -> None:
        super().__init__(message, trace=trace)
        self.package = package
        self.installed = installed  # the package is there, but its version lacks what was asked of it


def shell_status(exit_code: int) -> int:
    """A process's exit status as a shell gives it. Python's code for a signal is minus its number."""
    return exit_code if exit_code >= 0 else SIGNAL_STATUS - exit_code
