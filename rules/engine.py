"""Running the rules, and applying levels and suppressions to what they find."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Literal

import msgspec

from ..analyzers.analysis import Analysis
from ..core.diagnostics import Diagnostic, Fix, Level, Place, Suppression
from ..core.files import is_test_file
from .definition import Finding, Rule, Stage
from .project import Project
from .registry import all_rules, find_rule

if TYPE_CHECKING:
    from ..analyzers.typecheck import Typecheck

TypecheckVerdict = Literal["pass", "fail", "skipped"]
_SYNTAX_ERROR = "NF-C008"


class Report(msgspec.Struct):
    diagnostics: list[Diagnostic]
    typecheck: TypecheckVerdict


class _Found(msgspec.Struct):
    diagnostic: Diagnostic
    suppressible: bool


class _Lints(msgspec.Struct):
    found: list[_Found]
    suppressions: dict[str, list[Suppression]]


def run_rules(analysis: Analysis, *, lints_only: bool) -> Report:
    levels = {
        find_rule(code, "Under `rules` in the config: ").code: level
        for code, level in analysis.workspace.config.rules.items()
    }
    active = [
        rule
        for rule in all_rules().values()
        if levels.get(rule.code) != "off" and not (lints_only and rule.stage is Stage.TYPES)
    ]
    with_types = any(rule.stage is Stage.TYPES for rule in active)

    def run(stage: Stage) -> list[_Found]:
        rules = (rule for rule in active if rule.stage is stage)
        return [found for rule in rules for found in _run(rule, project, levels.get(rule.code))]

    with _start_typecheck(analysis) if with_types else nullcontext() as typecheck:
        project = Project(analysis, typecheck)
        lints = analysis.memo(
            "lints", _Lints, lambda: _Lints(run(Stage.LINTS), analysis.suppressions)
        )
        type_errors = run(Stage.TYPES)

    broken = {f.diagnostic.file for f in lints.found if f.diagnostic.code == _SYNTAX_ERROR}
    # pyright's errors in a file that does not parse only repeat that one.
    fresh = [f for f in type_errors if f.diagnostic.file not in broken or not f.suppressible]
    diagnostics, used = _suppress(lints.found + fresh, lints.suppressions)
    # A rule that did not run, or could not, may well need its suppressions.
    idle = {*all_rules()} - {rule.code for rule in active}
    idle |= {f.diagnostic.code for f in type_errors if not f.suppressible}
    project.unused_suppressions = [
        (Place(path, comment.line, comment.column), comment, comment.code in all_rules())
        for path, comments in lints.suppressions.items()
        for comment in comments
        if (path, comment.line, comment.code) not in used and comment.code not in idle
    ]
    diagnostics += _suppress(run(Stage.LAST), lints.suppressions)[0]
    diagnostics.sort(key=lambda d: (d.file, d.line, d.column, d.code, d.message))
    if not with_types:
        return Report(diagnostics, "skipped")
    failed = any(_key(f.diagnostic) not in used for f in type_errors)
    return Report(diagnostics, "fail" if failed else "pass")


def _start_typecheck(analysis: Analysis) -> Typecheck:
    from ..analyzers.typecheck import Typecheck
    from ..core.environment import find_interpreter

    if analysis.workspace.config.python:
        find_interpreter(analysis.workspace)  # a wrong path is a config error, not a finding
    return Typecheck(analysis.workspace, analysis.snapshot, analysis.cache)


def _run(rule: Rule, project: Project, configured: str | None) -> Iterable[_Found]:
    """A finding that several routes lead to is reported once."""
    unique: dict[tuple[Place, str], Finding] = {}
    for finding in rule.check(project):
        if not (rule.skips_tests and is_test_file(finding.at.file)):
            unique.setdefault((finding.at, finding.identity or finding.message), finding)
    for finding in unique.values():
        level = Level(configured) if configured else finding.level or rule.level
        at = finding.at
        diagnostic = Diagnostic(
            rule.code, rule.name, level if finding.suppressible else Level.ERROR, finding.message,
            at.file, at.line, at.column, [*finding.evidence], Fix(finding.fix),
        )  # fmt: skip
        yield _Found(diagnostic, finding.suppressible)


def _key(diagnostic: Diagnostic) -> tuple[str, int, str]:
    return diagnostic.file, diagnostic.line, diagnostic.code


def _suppress(
    found: list[_Found], suppressions: dict[str, list[Suppression]]
) -> tuple[list[Diagnostic], set[tuple[str, int, str]]]:
    """The diagnostics that remain, and the suppressions that were used."""
    written = {(path, s.line, s.code) for path, comments in suppressions.items() for s in comments}
    used = {_key(f.diagnostic) for f in found if f.suppressible} & written
    return [
        f.diagnostic for f in found if not f.suppressible or _key(f.diagnostic) not in used
    ], used
