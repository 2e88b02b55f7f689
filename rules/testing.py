"""Running a rule on a small project, and on the examples in its page."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ..analyzers.analysis import open_analysis
from ..core.diagnostics import Diagnostic
from ..core.workspace import open_workspace
from .definition import Rule, Stage
from .engine import run_rules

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
    """Assert that the rule reports just the lines that are marked `# expect: CODE`."""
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
            report = run_rules(analysis, lints_only=rule.stage is not Stage.TYPES)
    reported = [d for d in report.diagnostics if d.code == rule.code]
    places = sorted((d.file, d.line) for d in reported)
    assert places == expected, (
        f"expected {expected}, got {[(d.file, d.line, d.message) for d in reported]}"
    )
    assert all(d.fix.description for d in reported), "every finding must say how to mend it"
    return reported
