"""What a rule is, and what it reports."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from ..core.diagnostics import Evidence, Level, Place
from ..fixes.codemod import Codemod

if TYPE_CHECKING:
    from .project import Project


@dataclass(frozen=True)
class Finding:
    at: Place
    message: str
    fix: str
    """How to mend it."""
    evidence: Sequence[Evidence] = ()
    level: Level | None = None
    """Where this finding is milder than its rule."""
    codemod: Codemod | None = None
    """The mechanical form of the fix, if it has one."""
    identity: str = ""
    """Findings at one place with the same identity (by default, message) are reported once."""
    suppressible: bool = True


class Stage(Enum):
    LINTS = auto()
    TYPES = auto()  # left out by `--lints-only`
    LAST = auto()  # sees which suppressions the other rules used


Check = Callable[["Project"], Iterable[Finding]]


@dataclass(frozen=True)
class Rule:
    code: str
    name: str
    level: Level
    stage: Stage
    check: Check

    @property
    def page(self) -> str:
        """The check's docstring, in Markdown."""
        return inspect.getdoc(self.check) or ""

    @property
    def summary(self) -> str:
        return " ".join(self.page.partition("\n\n")[0].split())

    @property
    def skips_tests(self) -> bool:
        return self.code.startswith(("NF-R", "NF-S"))


def rule(code: str, name: str, level: Level, stage: Stage = Stage.LINTS) -> Callable[[Check], Rule]:
    """Declare a rule. The function's docstring is its page, whose examples run as tests."""
    return lambda check: Rule(code, name, level, stage, check)
