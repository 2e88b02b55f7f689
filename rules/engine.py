"""Running the rules, and applying levels and suppressions to what they find."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Literal

import msgspec

from ..analyzers.analysis import Analysis
from ..analyzers.flow.focus import StartOver
from ..core.diagnostics import Diagnostic, Fix, Level, Place, Suppression
from ..core.errors import NifraError
from ..core.files import Snapshot, is_test_file
from ..core.lifetime import Cancellation, Session
from ..fixes.planning import Planner, describe_error
from .definition import Finding, Rule, Stage
from .project import Project
from .registry import all_rules, find_rule, rules_stamp
from .replay import Replay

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


def run_rules(
    analysis: Analysis,
    *,
    lints_only: bool,
    extra: Sequence[Rule] = (),
    session: Session | None = None,
    cancellation: Cancellation | None = None,
) -> Report:
    """`extra` are rules that need not be registered. A session keeps pyright warm."""
    cancellation = cancellation or Cancellation()
    known = all_rules() | {rule.code: rule for rule in extra}
    levels = {
        find_rule(code, "Under `rules` in the config: ").code: level
        for code, level in analysis.workspace.config.rules.items()
    }
    active = [
        rule
        for rule in known.values()
        if levels.get(rule.code) != "off" and not (lints_only and rule.stage is Stage.TYPES)
    ]
    with_types = any(rule.stage is Stage.TYPES for rule in active)
    stamp = rules_stamp(analysis.workspace), [rule.code for rule in extra]

    def run(stage: Stage, *, may_focus: bool = True) -> list[_Found]:
        staged = [rule for rule in active if rule.stage is stage]
        replay = Replay(analysis, staged, stamp, may_focus=may_focus)
        planner = Planner(analysis.snapshot, analysis.cache, f"edits-{stage.name.lower()}", stamp)
        found: list[_Found] = []
        try:
            for rule in staged:
                cancellation.check()
                findings = replay.findings(rule, project)
                found += _run(rule, findings, project, levels.get(rule.code), planner)
        except StartOver:
            analysis.start_over()
            return run(stage, may_focus=False)
        planner.save()
        replay.save()
        return found

    checker = _typecheck(analysis, session, cancellation) if with_types else nullcontext()
    with checker as typecheck:
        project = Project(analysis, typecheck)
        lints = analysis.memo(
            "lints", _Lints, lambda: _Lints(run(Stage.LINTS), analysis.part(_suppressions)), stamp
        )
        type_errors = run(Stage.TYPES)

    broken = {f.diagnostic.file for f in lints.found if f.diagnostic.code == _SYNTAX_ERROR}
    # pyright's errors in a file that does not parse only repeat that one.
    fresh = [f for f in type_errors if f.diagnostic.file not in broken or not f.suppressible]
    diagnostics, used = _suppress(lints.found + fresh, lints.suppressions)
    # A rule that did not run, or could not, may well need its suppressions.
    idle = {*known} - {rule.code for rule in active}
    idle |= {f.diagnostic.code for f in lints.found + type_errors if not f.suppressible}
    if broken:  # a finding anywhere may depend on the file that could not be read
        idle |= {*known}
    project.unused_suppressions = [
        (Place(path, comment.line, comment.column), comment, comment.code in known)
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


def lint_snapshot(
    analysis: Analysis, snapshot: Snapshot, extra: Sequence[Rule] = ()
) -> list[Diagnostic]:
    """The lints of the same project with other contents, which need not be on the disk."""
    gc.collect()  # collection is off, and the model of the last contents holds cycles
    other = Analysis(analysis.workspace, snapshot, analysis.cache, analysis.progress)
    return run_rules(other, lints_only=True, extra=extra).diagnostics


def _typecheck(
    analysis: Analysis, session: Session | None, cancellation: Cancellation
) -> Typecheck:
    from ..analyzers.typecheck import Typecheck
    from ..core.environment import find_interpreter

    if analysis.workspace.config.python:
        find_interpreter(analysis.workspace)  # a wrong path is a config error, not a finding
    return Typecheck(
        analysis.workspace,
        analysis.snapshot,
        analysis.cache,
        session=session,
        cancellation=cancellation,
    )


def _run(
    rule: Rule,
    findings: Iterator[Finding],
    project: Project,
    configured: str | None,
    planner: Planner,
) -> list[_Found]:
    found: list[_Found] = []
    try:
        for finding in _reportable(rule, findings):
            at, fix = finding.at, Fix(finding.fix)
            level = Level(configured) if configured else finding.level or rule.level
            diagnostic = Diagnostic(
                rule.code, rule.name, level if finding.suppressible else Level.ERROR,
                finding.message, at.file, at.line, at.column, [*finding.evidence], fix,
            )  # fmt: skip
            if not rule.code.startswith("NF-"):  # a pack's values may be of any type
                diagnostic = msgspec.convert(msgspec.to_builtins(diagnostic), Diagnostic)
            if finding.codemod and not (
                rule.stage is Stage.LINTS and _is_suppressed(diagnostic, project)
            ):
                diagnostic.fix = planner.fix(finding.fix, finding.codemod)
            found.append(_Found(diagnostic, finding.suppressible))
    except NifraError:
        raise
    except (Exception, SystemExit) as error:
        message = f"The rule {rule.code} ({rule.name}) failed: {describe_error(error)}"
        remedy = f'Report this to its author; `{rule.code} = "off"` under `rules` switches it off.'
        failure = Diagnostic(rule.code, rule.name, Level.ERROR, message, ".", 1, 1, [], Fix(remedy))
        found.append(_Found(failure, suppressible=False))
    return found


def _reportable(rule: Rule, findings: Iterator[Finding]) -> Iterator[Finding]:
    """A finding that several routes lead to is reported once."""
    seen: set[tuple[Place, str]] = set()
    for finding in findings:
        key = finding.at, finding.identity or finding.message
        if key not in seen and not (rule.skips_tests and is_test_file(finding.at.file)):
            seen.add(key)
            yield finding


def _is_suppressed(diagnostic: Diagnostic, project: Project) -> bool:
    comments = project.model.part(_suppressions).get(diagnostic.file, ())
    return any((s.line, s.code) == (diagnostic.line, diagnostic.code) for s in comments)


def _suppressions(analysis: Analysis) -> dict[str, list[Suppression]]:
    return analysis.suppressions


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
