"""Headroom for code that walks syntax trees."""

import sys
from collections.abc import Generator
from contextlib import contextmanager

_HEADROOM = 3000


@contextmanager
def deep_recursion() -> Generator[None]:
    """The same depth from any caller, so that a result does not depend on who asked for it."""
    depth, frame = 0, sys._getframe()  # pyright: ignore[reportPrivateUsage]
    while frame := frame.f_back:
        depth += 1
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(depth + _HEADROOM)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
