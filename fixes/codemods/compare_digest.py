"""`compare_digest` raises on None, on non-ASCII text, and on text beside bytes; `==` does not.

So it is called directly only on what is plainly bytes, and otherwise through a small function.
"""

import ast

from ...core.diagnostics import Edit, Place
from . import imports
from .source import Source, last_name, require, sole

_NAME = "_same_secret"
_HELPER = '''

def {name}(left: object, right: object) -> bool:
    """Like `==`, but in constant time for text and bytes."""
    if isinstance(left, str) and isinstance(right, str):
        left = left.encode(errors="surrogatepass")
        right = right.encode(errors="surrogatepass")
    if isinstance(left, bytes) and isinstance(right, bytes):
        return {compare}(left, right)
    return {equal}(left, right)
'''


def edits(source: Source, place: Place) -> list[Edit]:
    node = sole(source.nodes_at(place, ast.Compare))
    operator, right = sole(node.ops), node.comparators[0]
    require(isinstance(operator, ast.Eq | ast.NotEq))
    if _is_bytes(node.left) and _is_bytes(right):
        function, added = imports.use(source, "hmac", "compare_digest")
    else:
        function, added = _NAME, _helper(source)
    start, left_end = source.start(node), source.end(node.left)
    signs = source.signs(left_end, source.start(right))
    sign = next(found for found in signs if found[0] in ("==", "!="))
    comma = max((found.end() for found in signs if found[0] == ")"), default=left_end)
    gap = source.text[comma : sign.start()]
    rest = sign.end() + source.text.startswith(" ", sign.end())
    space = " " if source.text[start - 1 : start].isalpha() else ""  # `if(a) == b`
    negation = "not " if isinstance(operator, ast.NotEq) else ""
    return [
        *added,
        source.insert(start, f"{space}{negation}{function}("),
        source.edit(comma, rest, f",{gap}" if "\n" in gap else ", "),
        source.insert(source.end(node), ")"),
    ]


def _is_bytes(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, bytes)
    is_method_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return is_method_call and last_name(node) == "digest"


def _helper(source: Source) -> list[Edit]:
    if _NAME in source.bindings:
        existing = sole(source.bindings[_NAME])
        require(existing in source.tree.body and "compare_digest" in ast.unparse(existing))
        return []
    compare, for_compare = imports.use(source, "hmac", "compare_digest")
    equal, for_equal = imports.use(source, "operator", "eq")
    if for_compare and for_equal and for_compare[0].line == for_equal[0].line:
        for_compare[0].text = for_compare[0].text.rstrip("\n") + "\n"  # one block of imports
    offset = imports.after_imports(source)
    following = source.text[offset:]
    blank_lines = len(following) - len(following.lstrip("\n"))
    text = _HELPER.format(name=_NAME, compare=compare, equal=equal) + "\n" * (2 - blank_lines)
    return [*for_compare, *for_equal, source.insert(offset, text)]
