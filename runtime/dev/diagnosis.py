"""From a raw problem to a diagnostic: redacted, with its code frame, its cause and its fix."""

import re
from pathlib import Path

from ...core.files import read_source
from ...core.redaction import MASK, Redactor
from ..records import Frame, Problem
from ..transcript import excerpt, redacted_problem
from .records import Codeframe, CodeLine, Diagnosis
from .remedies import remedy_for

_AROUND = 2
_LONGEST_LINE = 200
# A frame may come from a browser or from pasted text, and must not open just any file.
_SOURCE = re.compile(r"\.(py|html?|jinja2?|j2|mako|tmpl|[cm]?[jt]s|[jt]sx|vue|svelte)$")


def diagnose(problem: Problem, root: Path, redactor: Redactor) -> Diagnosis:
    frames = (_codeframe(frame, root, redactor) for frame in reversed(problem.frames))
    return advised(redacted_problem(problem, redactor), next(filter(None, frames), None))


def advised(problem: Problem, codeframe: Codeframe | None) -> Diagnosis:
    """Of a problem that is redacted already."""
    code, cause, fix = remedy_for(problem)
    return Diagnosis(
        code=code,
        name=problem.name,
        message=f"{problem.name}: {problem.message}" if problem.message else problem.name,
        frames=problem.frames,
        codeframe=codeframe,
        cause=cause,
        fix=fix,
        caused_by=problem.cause,
    )


def source_of(file: str, root: Path) -> str:
    """Empty for anything but source inside the project."""
    try:
        path = (root / file).resolve()
    except (OSError, ValueError, RuntimeError):
        return ""
    if not (path.is_relative_to(root) and _SOURCE.search(path.name)):
        return ""
    source = read_source(str(path), file)
    return "\n".join(source.lines())


def frame_at(file: str, line: int, column: int | None, function: str, root: Path) -> Frame:
    code = "".join(source_of(file, root).split("\n")[line - 1 : line])
    return Frame(file, line, function, code.strip(), column)


def _codeframe(frame: Frame, root: Path, redactor: Redactor) -> Codeframe | None:
    text = source_of(frame.file, root)
    lines = text.removesuffix("\n").split("\n")
    if not (text and 0 < frame.line <= len(lines) + 1):
        return None
    for start, end in redactor.spans(text):  # of a key, no single line is recognised
        if (breaks := text.count("\n", start, end)) > 0:
            first = text.count("\n", 0, start)
            lines[first : first + breaks + 1] = [MASK] * (breaks + 1)
    numbers = range(max(frame.line - _AROUND, 1), min(frame.line + _AROUND, len(lines)) + 1)
    own = "".join(lines[frame.line - 1 : frame.line])
    return Codeframe(
        frame.file,
        frame.line,
        frame.column or len(own) - len(own.lstrip()) + 1,
        [CodeLine(n, excerpt(lines[n - 1], _LONGEST_LINE, redactor.text)) for n in numbers],
    )
