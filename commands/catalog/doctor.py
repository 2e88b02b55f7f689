from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ...analyzers.analysis import Analysis
from ...core.config import CONFIG_FILE, PYPROJECT, Boundaries, read_toml, table_at
from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...ladder.capabilities import gaps_in
from ...ladder.unchecked import how_to_accept_gaps
from ..command import Command, Context, Input, NoCache
from ..terminal import Tone, counted, plain, styled

Status = Literal["ok", "warning", "error"]
_TONES: dict[Status, Tone] = {"ok": "good", "warning": "warning", "error": "error"}
_MOST_DETAILS = 15


class DoctorInput(Input, kw_only=True):
    no_cache: NoCache = False


class Checkup(Record):
    name: str
    status: Status
    message: str
    fix: str = ""
    details: list[str] = []


class DoctorResult(Record):
    ok: bool
    checks: list[Checkup]


def run(wanted: DoctorInput, context: Context) -> DoctorResult:
    """Check the set-up: interpreter, node, dependencies and unresolved routes.

    Each problem comes with its remedy. Only errors fail; nothing of the project is run.
    """
    checks: list[Checkup] = []
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        has_boundaries = analysis.workspace.config.boundaries != Boundaries()
        optional = {"boundaries": _boundaries} if has_boundaries else {}
        optional |= {"config": _two_configs} if _has_two_configs(analysis.workspace.root) else {}
        optional |= {"types": _bare_django} if _has_untyped_libraries(analysis) else {}
        for name, examine in (_CHECKS | optional).items():
            try:
                checks.append(Checkup(name, *examine(analysis)))
            except NifraError as error:
                checks.append(Checkup(name, "error", error.cause, error.remedy))
    return DoctorResult(all(check.status != "error" for check in checks), checks)


_Verdict = tuple[Status, str, str, list[str]]


def _fine(message: str) -> _Verdict:
    return "ok", message, "", []


def _bounded(details: list[str], rest: str) -> list[str]:
    hidden = len(details) - _MOST_DETAILS
    return details[:_MOST_DETAILS] + [f"and {hidden} more; {rest}"] * (hidden > 0)


def _interpreter(analysis: Analysis) -> _Verdict:
    from ...analyzers.dependencies.usage import Dependencies
    from ...core.environment import find_interpreter

    python = find_interpreter(analysis.workspace)
    found = f"{python.path}, from {python.found_by}"
    absent = analysis.part(Dependencies).not_installed() if python.site_packages else []
    if not absent:
        return _fine(found)
    return (
        "warning",
        f"{found}, lacks {counted(len(absent), 'declared package')}",
        "Install the project's dependencies there, or set `python` in the config to the"
        " interpreter that has them. Until then the type check reports their imports.",
        [", ".join(_bounded(absent, "an install lists them"))],
    )


def _node(analysis: Analysis) -> _Verdict:
    from ...analyzers.typecheck.programs import find_node, find_pyright

    find_pyright()
    return _fine(f"{find_node()} runs pyright")


def _undeclared(analysis: Analysis) -> _Verdict:
    from ...analyzers.dependencies.usage import Dependencies
    from ...rules.engine import run_rules

    if not analysis.part(Dependencies).declarations.folders:
        remedy = "List them in pyproject.toml or requirements.txt; NF-C007 is silent until then."
        return "warning", "the project declares no dependencies", remedy, []
    # Through the rule, so that a suppression holds here too.
    found = [d for d in run_rules(analysis, lints_only=True).diagnostics if d.code == "NF-C007"]
    first = {d.fix.description: f"{d.file}:{d.line}" for d in reversed(found)}
    if not first:
        return _fine("every imported package is declared")
    details = [f"{place}: {remedy}" for remedy, place in sorted(first.items())]
    return (
        "error",
        f"{counted(len(first), 'package')} imported and not declared",
        "Declare them; `nifra fix --code NF-C007` adds those whose names are certain.",
        _bounded(details, "`nifra check` lists them all"),
    )


def _unused(analysis: Analysis) -> _Verdict:
    from ...analyzers.dependencies.usage import Dependencies

    unused = analysis.part(Dependencies).unused()
    if not unused:
        return _fine("no dependency is shown to be unused")
    return (
        "warning",
        f"{counted(len(unused), 'package')} declared, and neither imported nor named",
        "Remove them, unless something outside the Python code needs them.",
        _bounded([f"{r.file}: {r.name}" for r in unused], "remove these, and run again"),
    )


def _routes(analysis: Analysis) -> _Verdict:
    table = analysis.table_record
    found = f"{counted(len(table.routes), 'route')} in {counted(len(table.apps), 'app')}"
    gaps = gaps_in(analysis)
    if gaps.stale:
        raise gaps.stale[0]
    if gaps.open:
        details = [f"{entry.file}:{entry.line}: {entry.reason}" for entry in gaps.open]
        return (
            "warning",
            f"{found}, {len(details)} unresolved",
            "Rules are silent on these. Give each a constant path, or a setting with a default,"
            f" and import its router by name. {how_to_accept_gaps(gaps.open)}",
            _bounded(details, "`nifra routes` lists them all"),
        )
    if not table.apps:
        return "warning", "no app was found", 'Set app = "module:name" in the config.', []
    if gaps.notes:
        return "ok", f"{found}, {len(table.unresolved)} unresolved and accepted", "", gaps.notes
    return _fine(f"{found}, all resolved")


def _has_two_configs(root: Path) -> bool:
    return (root / CONFIG_FILE).exists() and "nifra" in table_at(
        read_toml(root / PYPROJECT), "tool"
    )


def _two_configs(analysis: Analysis) -> _Verdict:
    message = f"[tool.nifra] in {PYPROJECT} is ignored, because there is a {CONFIG_FILE}"
    return "warning", message, "Keep all keys in one of the two.", []


def _has_untyped_libraries(analysis: Analysis) -> bool:
    from ...analyzers.typecheck.plan import sources_in
    from ...analyzers.typecheck.settings import has_bare_django, own_settings
    from ...core.environment import find_interpreter

    try:
        folders = [*map(str, find_interpreter(analysis.workspace).site_packages)]
    except NifraError:
        return False  # the interpreter's own check says why
    sources = sources_in(analysis.snapshot)
    return has_bare_django(sources, folders) and not own_settings(analysis.workspace.root, sources)


def _bare_django(analysis: Analysis) -> _Verdict:
    return (
        "warning",
        "uses of Django, and of other libraries that ship no types, are not checked",
        "Install django-stubs in the project's environment.",
        [],
    )


def _boundaries(analysis: Analysis) -> _Verdict:
    from ...analyzers.frontend.boundaries import flaws_of

    if not (flaws := [*flaws_of(analysis)]):
        return _fine("both sides hold source files")
    return (
        "warning",
        "NF-C004 cannot see every import that crosses them",
        "Correct each. Paths under `boundaries` in the config start at the project's folder.",
        _bounded(flaws, "mend these, and run again"),
    )


_CHECKS = {
    "interpreter": _interpreter,
    "node": _node,
    "undeclared": _undeclared,
    "unused": _unused,
    "routes": _routes,
}


def render(result: DoctorResult, wanted: DoctorInput, context: Context) -> Iterator[str]:
    for check in result.checks:
        status = styled(check.status.ljust(7), _TONES[check.status])
        yield f"{status} {styled(check.name + ':', 'heading')} {plain(check.message)}"
        yield from (f"          {plain(detail)}" for detail in check.details)
        if check.fix:
            yield f"        {styled('fix:', 'good')} {plain(check.fix)}"


COMMAND = Command(DoctorInput, run, render, holds=lambda result: result.ok)
