"""Supervises one command where there is no pid namespace, and puts it under Landlock if asked.

    python -I -S warden.py PARENT_PID [abi:N] [offline] [list|read|write:PATH ...] -- COMMAND...

It runs as a script, once for every command, so it imports as little as it can.
"""

import ctypes
import os
import signal
import struct
import sys

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 24, 36, 38
_CAPABILITY_VERSION_3 = 0x20080522
# These three have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 6 | 1 << 11, 1 << 14, 1 << 15, 1 << 16
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV | _RESOLVE_UNIX
_TCP, _UDP = 0b0011, 0b1100
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _prctl(option: int, value: int) -> int:
    return int(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def landlock_version() -> int:
    return max(0, int(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)))


def _confine(version: int, rules: list[str]) -> None:
    handled = (1 << 15) - 1 | (_IOCTL_DEV if version >= 5 else 0) | (_RESOLVE_UNIX if version >= 9 else 0)
    network = (_TCP | (_UDP if version >= 10 else 0)) if "offline" in rules else 0
    attributes = struct.pack("QQQ", handled, network, _ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0))
    rights = {"list": _READ_DIR, "read": _EXECUTE | _READ_FILE | _READ_DIR, "write": handled & ~_MAKE_DEVICES}
    for access, _, path in (rule.partition(":") for rule in rules):
        if access not in rights:
            continue
        try:
            target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        allowed = rights[access] if os.path.isdir(path) else rights[access] & _ON_FILES
        _checked(_libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, target), 0))
        os.close(target)
    _checked(_prctl(_PR_SET_NO_NEW_PRIVS, 1))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    # With its capabilities, root could still read our environment, and so our keys.
    for capability in range(64):
        _prctl(_PR_CAPBSET_DROP, capability)
    _checked(_libc.capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))


def _become(command: list[str], rules: list[str]) -> None:
    try:
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if rules:
            _confine(int(rules[0].removeprefix("abi:")), rules)
        os.execv(command[0], command)
    except OSError as error:
        os.write(2, f"warden: {error}\n".encode())
    finally:
        os._exit(125)


def _await(child: int, parent: int) -> int:
    while os.getppid() == parent:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if pid == 0:
            signal.sigtimedwait({signal.SIGCHLD, signal.SIGCONT}, 1)
    return 128 + signal.SIGKILL


def _end_survivors() -> None:
    """Each orphan becomes our child, so killing our children until none is left ends the whole tree."""
    me = str(os.getpid()).encode()
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            try:
                with open(f"/proc/{pid}/stat", "rb") as file:
                    if file.read().rpartition(b")")[2].split()[1] == me:
                        os.kill(int(pid), signal.SIGKILL)
            except (OSError, IndexError):
                continue
        signal.sigtimedwait({signal.SIGCHLD}, 0.01)


def main(arguments: list[str]) -> None:
    split = arguments.index("--")
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    _checked(_prctl(_PR_SET_CHILD_SUBREAPER, 1))
    # SIGCONT, because it must wake us even where the dead parent had stopped us.
    _checked(_prctl(_PR_SET_PDEATHSIG, signal.SIGCONT))
    child = os.fork()
    if child == 0:
        _become(arguments[split + 1 :], arguments[1:split])
    status = _await(child, parent=int(arguments[0]))
    _end_survivors()
    os._exit(status)


if __name__ == "__main__":
    main(sys.argv[1:])
