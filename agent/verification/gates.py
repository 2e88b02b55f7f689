"""Each gate is one of nifra's tools, with its answer as findings."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...analyzers.openapi_files import MANIFEST
from ...core.errors import NifraError
from ...core.suggest import did_you_mean
from ...core.workspace import open_workspace
from ...ladder.capabilities import LOCKFILE
from ..protocol import Finding, GateName, GateResult
from ..toolkit import ServerDied, ToolFailed, Toolkit

Answer = dict[str, Any]


class Gate(NamedTuple):
    name: GateName
    level: int | None = None  # for `levels`

    @property
    def runs_project(self) -> bool:
        return self.name in ("test", "levels")


class Verdict(NamedTuple):
    result: GateResult
    findings: list[Finding]
    has_safe_fixes: bool = False


def parse_gates(text: str) -> tuple[Gate, ...]:
    """From a list such as `check,test,levels:2`."""
    known = {name: Gate(name) for name in _FINDINGS} | {
        f"levels:{level}": Gate("levels", level) for level in range(5)
    }
    words = dict.fromkeys(word.strip() for word in text.split(","))
    for word in words:
        if word not in known:
            raise NifraError(
                f"`{word[:100]}` is not a gate.",
                f"{did_you_mean(word, known)}The gates are {', '.join(_FINDINGS)} and levels:N.",
            )
    return tuple(known[word] for word in words)


async def run_gate(gate: Gate, toolkit: Toolkit, root: Path) -> Verdict:
    """A gate that cannot run has failed."""
    try:
        arguments = {}
        if gate.name == "levels":
            arguments = {"min": _level_set_up(root) if gate.level is None else gate.level}
        try:
            answer = await toolkit.call(f"nifra_{gate.name}", arguments)
        except ServerDied:  # perhaps long ago, and by no fault of the project's
            answer = await toolkit.call(f"nifra_{gate.name}", arguments)
    except (ToolFailed, NifraError) as error:
        return failed(gate.name, [Finding(gate.name, "gate-error", str(error))])
    if answer["ok"]:
        return Verdict(GateResult(gate.name, ok=True, findings=0), [])
    found = [*_FINDINGS[gate.name](answer)] or [
        Finding(gate.name, "gate-error", f"It failed; `nifra {gate.name}` says why.")
    ]
    count = answer["errors"] if gate.name == "check" else answer.get("failed", 0)
    diagnostics: list[Answer] = answer.get("diagnostics", [])
    is_cut = gate.name == "check" and "omitted" in answer
    has_safe_fixes = is_cut or any(d["fix"].get("safe") for d in diagnostics)
    return Verdict(GateResult(gate.name, False, max(count, len(found))), found, has_safe_fixes)


def failed(gate: GateName, findings: list[Finding]) -> Verdict:
    return Verdict(GateResult(gate, ok=False, findings=len(findings)), findings)


def _level_set_up(root: Path) -> int:
    """The highest rung for which the project has what the rung needs."""
    config = open_workspace(root).config
    needs = (
        True,
        config.assurance.rules,
        (root / LOCKFILE.name).exists(),
        (root / MANIFEST).exists(),
        config.invariants.executor,
    )
    return max(level for level, is_met in enumerate(needs) if is_met)


def _of_check(answer: Answer) -> Iterator[Finding]:
    for d in answer["diagnostics"]:
        if d["severity"] == "error":
            fix = d["fix"]["description"]
            yield Finding("check", d["code"], d["message"], d["file"], d["line"], fix)


def _of_assure(answer: Answer) -> Iterator[Finding]:
    failing = [route for route in answer["routes"] if not route["ok"]]
    for route in failing:
        label, rule = f"{route['method']} {route['path']}", route["rule"]
        faults = {
            "no-rule": rule is None and "matches no rule of the policy",
            "missing-evidence": route["missing"]
            and f"lacks {', '.join(route['missing'])}, which the rule `{rule}` requires",
            "forbidden-evidence": route["forbidden"]
            and f"has {', '.join(route['forbidden'])}, which the rule `{rule}` forbids",
        }
        for code, fault in faults.items():
            if fault:
                yield Finding("assure", code, f"{label} {fault}", route["file"], route["line"])
    if not failing:
        yield from (Finding("assure", "not-assured", reason) for reason in answer["reasons"])


def _of_test(answer: Answer) -> Iterator[Finding]:
    for failure in answer["failures"]:
        message = f"{failure['test']}: {failure['message']}"
        yield Finding("test", "test-failed", message, failure["file"], failure["line"])
    if not answer["failures"]:
        yield from (Finding("test", "tests-not-run", e["message"]) for e in answer["errors"])


def _of_levels(answer: Answer) -> Iterator[Finding]:
    """Only the lowest rung that fails: those above it rest on it."""
    rung = answer["levels"][answer["achieved"] + 1]
    return (Finding("levels", f"L{rung['level']}", reason) for reason in rung["reasons"])


_FINDINGS: dict[GateName, Callable[[Answer], Iterator[Finding]]] = {
    "check": _of_check,
    "assure": _of_assure,
    "test": _of_test,
    "levels": _of_levels,
}
