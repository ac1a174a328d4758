"""How a process has ended, from its exit status."""

import signal

# The signals that code brings on itself. Any other is sent by someone else.
CRASHES = ("SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSYS", "SIGTRAP")


def cause(status: int) -> str:
    names = {-number: number.name for number in signal.Signals}
    return f"status {status}" if status >= 0 else names.get(status, f"signal {-status}")


def is_sent_by_another(status: int) -> bool:
    return status < 0 and cause(status) not in CRASHES
