"""Text for a terminal. click drops the colours where the output is not one."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import click

from ..core.diagnostics import Diagnostic, Evidence
from ..core.files import read_source
from .paging import Omitted

Tone = Literal["error", "warning", "good", "heading", "quiet", "place"]
_TONES: dict[Tone, dict[str, Any]] = {
    "error": {"fg": "red", "bold": True},
    "warning": {"fg": "yellow", "bold": True},
    "good": {"fg": "green", "bold": True},
    "heading": {"bold": True},
    "quiet": {"dim": True},
    "place": {"fg": "cyan"},
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDEST_LINE = 160


def plain(text: str) -> str:
    """A project's text cannot move the cursor or recolour the terminal."""
    return _CONTROL.sub("\ufffd", text)


def styled(text: str, tone: Tone) -> str:
    return click.style(plain(text), **_TONES[tone])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [min(max(map(len, column)), 64) for column in zip(*rows, strict=True)]
    return [plain("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows]


def markdown(text: str) -> str:
    if not sys.stdout.isatty():
        return text
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    with console.capture() as capture:
        console.print(Markdown(text))
    return capture.get().rstrip()


def describe_omitted(omitted: Omitted | None) -> Iterator[str]:
    if omitted:
        yield styled(
            f"{omitted.count} not shown. {omitted.hint.replace('offset', '--offset')}", "quiet"
        )


def describe_chain(chain: list[Evidence]) -> Iterator[str]:
    for step in chain:
        yield f"  {styled(f'{step.file}:{step.line}', 'place')}: {plain(step.message)}"


def describe_diagnostics(diagnostics: list[Diagnostic], root: Path) -> Iterator[str]:
    sources: dict[str, list[str]] = {}
    for diagnostic in diagnostics:
        path, tone = diagnostic.file, diagnostic.severity.value
        if path not in sources:
            sources[path] = read_source(str(root / path), path).lines()
        headline, *details = plain(diagnostic.message).split("\n")
        yield f"{styled(f'{tone}[{diagnostic.code}]', tone)} {styled(headline, 'heading')}"
        yield from details
        if path != ".":
            yield f"  --> {styled(f'{path}:{diagnostic.line}:{diagnostic.column}', 'place')}"
            yield from _frame(sources[path], diagnostic.line, diagnostic.column, tone)
        yield from describe_chain(diagnostic.evidence)
        yield f"  {styled('fix:', 'good')} {plain(diagnostic.fix.description)}"
        yield ""


def _frame(lines: list[str], line: int, column: int, tone: Tone) -> Iterator[str]:
    if line > len(lines) or not any(lines):
        return
    width = len(str(line + 1)) + 2
    start = max(0, column - _WIDEST_LINE // 2) if column > _WIDEST_LINE else 0
    for number in range(max(line - 1, 1), min(line + 1, len(lines)) + 1):
        text = plain(lines[number - 1][start : start + _WIDEST_LINE]).rstrip()
        if text or number == line:
            yield f"{styled(f'{number:>{width}} |', 'quiet')} {text.expandtabs(4)}"
        if number == line:
            indent = len(text[: column - 1 - start].expandtabs(4))
            marks = "^" * max(len(text.expandtabs(4)) - indent, 1)
            yield f"{styled(' ' * width + ' |', 'quiet')} {' ' * indent}{styled(marks, tone)}"
