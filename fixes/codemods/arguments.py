"""Adding arguments to a call, in the layout that it has."""

import ast

from ...core.diagnostics import Edit
from .source import Source, last_line, require


def add_arguments(
    source: Source, call: ast.Call, texts: list[str], *, positional: bool = False
) -> list[Edit]:
    given = [*call.args] if positional else [*call.args, *call.keywords]
    closer = source.end(call) - 1
    if not texts:
        return []
    if not given:
        require(not call.keywords)
        return [source.insert(closer, ", ".join(texts))]
    last = max(given, key=source.end)
    require(source.end(last) <= closer)  # a generator that shares the call's brackets
    later = [source.start(k) for k in call.keywords if source.start(k) > source.end(last)]
    signs = source.signs(source.end(last), min(later, default=closer))
    if [sign[0] for sign in signs] == [","] and source.starts_line(last) and source.ends_line(last):
        lines = "".join(f"\n{source.indent(last.lineno)}{text}," for text in texts)
        return [source.insert(source.line_end(last_line(last)), lines)]
    end = max((sign.end() for sign in signs if sign[0] == ")"), default=source.end(last))
    return [source.insert(end, "".join(f", {text}" for text in texts))]


def is_spread(call: ast.Call) -> bool:
    """Whether `*` or `**` hides what the call is given."""
    starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return starred or any(keyword.arg is None for keyword in call.keywords)
