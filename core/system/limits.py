"""Resource limits. Only work that `require_posix` guards comes here."""

from contextlib import suppress


def allow_open_files(wanted: int) -> None:
    """As far as the hard limit goes: macOS starts with 256."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
            )
