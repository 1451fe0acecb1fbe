"""A system-call filter that closes what namespaces and Landlock each leave open."""

import ctypes
import errno
import platform
import socket
import struct

from bench.sandbox import linux

# The last two hold memory that no limit would count.
_ALWAYS_DENIED = """
    add_key keyctl request_key bpf io_uring_setup perf_event_open unshare setns
    ptrace process_vm_readv process_vm_writev pidfd_getfd
    memfd_create shmget
"""
# Without namespaces the worker shares the user's network, processes and System V objects.
# It also stays in its process group, by which its children are found and ended.
_DENIED_WHEN_SHARED = """
    connect bind listen accept accept4 sendmsg sendmmsg setsid setpgid
    kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal
    shmat shmctl semget semctl msgget msgsnd msgrcv msgctl mq_open
"""
# Landlock does not guard a file's attributes. These succeed and do nothing, so that copying still works.
_IGNORED_WHEN_SHARED = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
"""

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _IGNORE, _DENY = 0x7FFF0000, 0x00050000, 0x00050000 | errno.EPERM
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_X32_CALLS = 0x40000000
_MODE_FILTER = 2

Instruction = tuple[int, int, int, int]  # operation, steps to skip if true, if false, operand


def restrict(shared: bool) -> None:
    """Filter this process and its descendants. `shared`: it has no namespaces of its own."""
    program: list[Instruction] = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, _ARCHITECTURES[platform.machine()]),
        (_RETURN, 0, 0, _DENY),
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _X32_CALLS),
        (_RETURN, 0, 0, _DENY),
    ]
    rules = dict.fromkeys(_ALWAYS_DENIED.split(), _answer(_DENY))
    # Other families, such as vsock, reach past a network namespace.
    rules["socket"] = _only_if(0, socket.AF_UNIX, socket.AF_INET, socket.AF_INET6) + _answer(_ALLOW)
    if shared:
        rules |= dict.fromkeys(_DENIED_WHEN_SHARED.split(), _answer(_DENY))
        rules |= dict.fromkeys(_IGNORED_WHEN_SHARED.split(), _answer(_IGNORE))
        rules["sendto"] = _only_if(5, 0) + _answer(_ALLOW)  # with no address: on a socket pair
        rules["prlimit64"] = _only_if(0, 0) + _answer(_ALLOW)  # on itself
    for name, rule in rules.items():
        number = linux.number(name)
        if number is not None:
            program += [(_IF_EQUAL, 0, len(rule), number), *rule]
    program += _answer(_ALLOW)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    linux.call("prctl", linux.PR_SET_SECCOMP, _MODE_FILTER, header)


def _answer(action: int) -> list[Instruction]:
    return [(_RETURN, 0, 0, action)]


def _only_if(argument: int, *values: int) -> list[Instruction]:
    """Deny the call unless a 32-bit argument is one of `values`."""
    tests = [(_IF_EQUAL, len(values) - index, 0, value) for index, value in enumerate(values)]
    return [(_LOAD, 0, 0, _ARGUMENTS + 8 * argument), *tests, *_answer(_DENY)]
