"""The whole lines that a statement, decorator or list entry takes, with its comments."""

import ast

from .source import Definition, Source, last_line, require


def lines_of(source: Source, node: ast.expr | ast.stmt) -> tuple[int, int]:
    """The first and the last."""
    head = node.decorator_list[0] if isinstance(node, Definition) and node.decorator_list else node
    first, last = head.lineno, last_line(node)
    before = source.text[source.line_start(first) : source.start(head)]
    require(before.strip() in ("", "@") and source.ends_line(node))
    indent = source.indent(first)
    while first > 1 and _is_comment(source, first - 1) and source.indent(first - 1) == indent:
        first -= 1
    while _is_comment(source, last + 1) and len(source.indent(last + 1)) > len(indent):
        last += 1
    return first, last


def _is_comment(source: Source, number: int) -> bool:
    line = source.lines[number - 1].strip() if number <= len(source.lines) else ""
    # The last line of a string may also start with a hash.
    return line.startswith("#") and '"""' not in line and "'''" not in line


def text_of(source: Source, first: int, last: int) -> str:
    return "\n".join(source.lines[first - 1 : last])
