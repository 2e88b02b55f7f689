"""The signals that Windows lacks. Only work that `require_posix` guards comes here."""

import signal


def stop_signals() -> list[int]:
    """Without those that the caller told us to ignore, as `nohup` does."""
    others = (signal.SIGTERM, signal.SIGHUP)
    return [signal.SIGINT, *(n for n in others if signal.getsignal(n) != signal.SIG_IGN)]


def end_this_process_in(seconds: float) -> None:
    """The kernel does it, whatever C code the process is in."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, seconds)


def ran_out_of_time(status: int) -> bool:
    """Whether `end_this_process_in` ended the child that has this status."""
    return status == -signal.SIGALRM
