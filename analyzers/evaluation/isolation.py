"""Once the app is set up, a value does not depend on what else was computed before it.

From then on code runs only because someone asks for a name. Each module, and each put-off value,
is a piece of work. What it changes in objects that it did not make is seen by itself alone, and is
undone when it ends. So an analysis that asks for fewer names gets the same answers for those.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from typing import Any

from ...core.entity import Entity


class Work(Entity):
    borrowed: dict[int, tuple[Any, Any]] = {}
    """Each list or dict of another's that it changed, with the content that is not in it now."""

    def exchange(self) -> None:
        """Between what this work sees and what the others do."""
        for key, (target, other) in self.borrowed.items():
            self.borrowed[key] = target, copy(target)
            target.clear()
            if isinstance(other, list):
                target += other
            else:
                target.update(other)
                if hasattr(other, "open"):
                    target.open = other.open


_current: ContextVar[Work | None] = ContextVar("work", default=None)
current_work = _current.get
"""None during set-up, and between pieces of work."""


@contextmanager
def new_work() -> Generator[Work]:
    outer, work = current_work(), Work()
    if outer:
        outer.exchange()
    token = _current.set(work)
    try:
        yield work
    finally:
        work.exchange()
        _current.reset(token)
        if outer:
            outer.exchange()


def before_changing(content: list[Any] | dict[Any, Any], maker: Work | None) -> None:
    work = current_work()
    if work and work is not maker and id(content) not in work.borrowed:
        work.borrowed[id(content)] = content, copy(content)
