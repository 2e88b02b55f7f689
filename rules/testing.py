"""Running a rule on a small project, and on the examples in its page."""

import re
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ..analyzers.analysis import Analysis, open_analysis
from ..core.diagnostics import Diagnostic
from ..core.workspace import open_workspace
from ..fixes.loop import mend
from ..fixes.planning import FAILED
from .definition import Rule, Stage
from .engine import lint_snapshot, run_rules

_EXPECT = re.compile(r"[ \t]*(?:#|//)\s*expect:\s*(\S+)")
_SECTION = re.compile(r"^## (Wrong|Right)\b[^\n]*\n(.*?)(?=^## |\Z)", re.M | re.S)
_FENCE = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.M | re.S)


def examples_of(rule: Rule) -> list[tuple[str, dict[str, str]]]:
    """Each `## Wrong` and `## Right` section as a project. A fence's title is its file's path.

    A `## Right` section shows only the files that differ from the `## Wrong` one before it.
    """
    examples: list[tuple[str, dict[str, str]]] = []
    wrong: dict[str, str] = {}
    for kind, text in _SECTION.findall(rule.page):
        files = {title or "app.py": code for _, title, code in _FENCE.findall(text)}
        if kind == "Wrong":
            wrong = files
        else:
            files = {path: _EXPECT.sub("", code) for path, code in wrong.items()} | files
        examples.append((kind, files))
    return examples


def write_project(root: Path, files: Mapping[str, str]) -> None:
    """Write the files without their `expect:` marks."""
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_EXPECT.sub("", text), encoding="utf-8")


def assert_reports(rule: Rule, files: Mapping[str, str]) -> list[Diagnostic]:
    """Assert that the rule reports just the lines that are marked `# expect: CODE`.

    Its mechanical fixes must settle, leave files that parse, and remove their findings.
    """
    expected = sorted(
        (name, number)
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for code in _EXPECT.findall(line)
        if code == rule.code
    )
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), files)
        with open_analysis(open_workspace(Path(folder)), use_cache=False) as analysis:
            report = run_rules(analysis, lints_only=rule.stage is not Stage.TYPES, extra=[rule])
            reported = [d for d in report.diagnostics if d.code == rule.code]
            assert sorted((d.file, d.line) for d in reported) == expected, (
                f"expected {expected}, got {[(d.file, d.line, d.message) for d in reported]}"
            )
            assert all(d.fix.description for d in reported), "a finding must say how to mend it"
            _assert_fixes_hold(rule, analysis, report.diagnostics)
    return reported


def _assert_fixes_hold(rule: Rule, analysis: Analysis, found: list[Diagnostic]) -> None:
    check = partial(lint_snapshot, analysis, extra=[rule])
    outcome = mend(analysis.snapshot, found, check, lambda d: d.code == rule.code)
    faults = [f"{d.file}:{d.line}: {reason}" for d, reason in outcome.declined]
    faults += [
        f"{d.file}:{d.line}: {d.fix.description}"
        for d in found + outcome.remaining
        if d.code == rule.code and FAILED in d.fix.description
    ]
    assert not faults, f"the fixes of {rule.code} do not hold: {faults}"
