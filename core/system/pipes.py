"""Waiting for a child's output."""

import sys
import time

if sys.platform == "win32":
    import _winapi
    import msvcrt

    def is_readable(pipe: int, seconds: float) -> bool:
        """Windows can wait only for sockets."""
        deadline = time.monotonic() + seconds
        try:
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.002)
        except BrokenPipeError:
            pass
        return True

else:
    import selectors

    def is_readable(pipe: int, seconds: float) -> bool:
        """Whether data, or the pipe's end, arrives in that time."""
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            return bool(selector.select(seconds))
