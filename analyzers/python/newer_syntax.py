"""Parsing source that is written for a newer Python than the one that runs nifra.

One regular expression finds the newer syntax. That is faster than a tree-sitter parse, and does not
depend on a grammar that misreads some valid files and guesses its way through broken ones.
"""

import ast
import keyword
import re
from functools import partial

from .masked_source import BLANK, STRING, WORD, Mask, Source

_SPACE = rb"(?:[ \t\f]|\\\n)"
# Each branch opens with a literal, which lets `re` skip ahead to the next candidate.
_LANDMARK = re.compile(
    rb"""\#[^\n]* | %(string)s
    | def (?<!%(word)s...) %(space)s++ %(word)s++ %(space)s*+ (?P<function>\[)
    | class (?<!%(word)s.....) %(space)s++ %(word)s++ %(space)s*+ (?P<class>\[)
    | type %(space)s++ (?P<alias>%(word)s++) %(space)s*+ (?=\[|=(?!=))
    | lazy %(space)s++ (?P<lazy>import|from) (?!%(word)s)
    | except (?<!%(word)s......) (?!%(word)s) %(space)s*+ \*? (?P<except>%(space)s*+)
    """
    % {b"string": STRING, b"space": _SPACE, b"word": WORD},
    re.VERBOSE,
)
_STARRED_PARAMETER = re.compile(rb"(\*\*?)%s(%s++)%s(?:=%s(\*))?" % (BLANK, WORD, BLANK, BLANK))
_EQUALS = re.compile(rb"%s*+=(?!=)" % _SPACE)
_NO_BRACKET = re.compile(rb"%s*+(?!\[)" % _SPACE)
_UNREADABLE = re.compile("[\0\ud800-\udfff]")


def parse_any_version(text: str) -> ast.Module:
    """Parse syntax up to Python 3.14, and `lazy` imports, into the nodes of Python 3.11.

    Positions are the original ones. Type parameters and `lazy` are dropped, a `type` statement
    becomes an assignment, and a t-string becomes a call of `Template` with its fields.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    source = Source(text.encode(errors="replace"))
    if found := _UNREADABLE.search(text):
        offset = len(text[: found.start()].encode())
        raise source.error(f"invalid non-printable character U+{ord(found[0]):04X}", offset)
    masks: list[Mask] = []
    offset = 0
    while found := _LANDMARK.search(source.data, offset):
        try:
            offset = _mask(source, found, masks)
        except SyntaxError as fault:
            raise _first_fault(source, found.start(), masks, fault) from None
    return source.parse(0, len(source.data), masks)


def _first_fault(source: Source, offset: int, masks: list[Mask], fault: SyntaxError) -> SyntaxError:
    """A fault on an earlier line, such as a lost quote, may be the cause of this one."""
    try:
        source.parse(0, len(source.data), [mask._replace(graft=None) for mask in masks])
    except SyntaxError as earlier:
        if (earlier.lineno or 0) < source.position(offset)[0]:
            return earlier
    return fault


def _mask(source: Source, found: re.Match[bytes], masks: list[Mask]) -> int:
    """Add the masks that a landmark needs, and return where to search on."""
    start, end = found.span()
    match found.lastgroup:
        case None if found[0][0] in b"\"'":
            if mask := source.mask_string(found):
                masks.append(mask)
                return mask.end
        case "function" | "class":
            return _mask_type_parameters(source, end - 1, _NO_BRACKET, masks)
        case "alias" if _starts_statement(found):
            if keyword.iskeyword(found["alias"].decode()):
                return end
            masks.append(Mask(start, start + 4, b"_ = ", partial(_alias, source), ast.Assign))
            if source.data.startswith(b"[", end):
                return _mask_type_parameters(source, end, _EQUALS, masks)
        case "lazy" if _starts_statement(found):
            masks.append(Mask(start, end, source.cover(start, end, found["lazy"] + b" ")))
        case "except":
            return _mask_exception_types(source, end, masks)
        case _:
            pass
    return end


def _starts_statement(found: re.Match[bytes]) -> bool:
    data, offset = found.string, found.start()
    while True:
        # A backslash before the search began is the end of a comment, and joins no lines.
        if data.endswith(b"\\\n", found.pos, offset):
            offset -= 2
        elif data.endswith((b" ", b"\t", b"\f"), 0, offset):
            offset -= 1
        else:
            return not offset or data[offset - 1] in b"\n;:"


def _mask_type_parameters(
    source: Source, start: int, follower: re.Pattern[bytes], masks: list[Mask]
) -> int:
    end, commas, inner = source.scan(start + 1, ())
    if end == len(source.data):
        raise source.error("'[' was never closed", start)
    if source.data[end] != ord("]"):
        message = "closing parenthesis '{}' does not match opening parenthesis '['"
        raise source.error(message.format(chr(source.data[end])), end)
    if source.skip_blank(start + 1) == end:
        raise source.error("Type parameter list cannot be empty", end)
    if not follower.match(source.data, end + 1):
        raise source.error("invalid syntax", end + 1)
    # Without their stars, they have the grammar of keyword-only parameters.
    variadic: set[int] = set()
    for separator in (start, *commas):
        if starred := _STARRED_PARAMETER.match(source.data, source.skip_blank(separator + 1)):
            variadic.add(starred.start(2))
            inner.append(Mask(*starred.span(1), b" " * len(starred[1])))
            if starred[3] and starred[1] == b"*":
                inner.append(Mask(*starred.span(3), b" "))
    inner.sort(key=lambda mask: mask.start)
    function = source.parse(start + 1, end, inner, "def _(*,", "): pass").body[0]
    names: set[str] = set()
    optional = False
    for parameter, default in zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True):
        name, offset = parameter.arg, source.span(parameter)[0]
        if parameter.annotation and offset in variadic:
            raise source.error("a starred type parameter cannot have a bound", offset)
        if name in names:
            raise source.error(f"duplicate type parameter '{name}'", offset)
        if optional and not default:
            message = f"non-default type parameter '{name}' follows default type parameter"
            raise source.error(message, offset)
        names.add(name)
        optional = bool(default)
    masks.append(Mask(start, end + 1, source.cover(start, end + 1)))
    return end + 1


def _alias(source: Source, node: ast.Assign) -> ast.Assign:
    """`type X = value`, from its mask `_ = X = value`."""
    del node.targets[0]
    start, end = source.span(node.value)
    if end < source.span(node)[1]:
        bare = False
    elif isinstance(node.value, ast.Tuple):
        bare = source.data[start] != ord("(") or source.scan(start + 1, ()).end != end - 1
    else:
        bare = isinstance(node.value, ast.Starred | ast.Yield | ast.YieldFrom)
    if bare or len(node.targets) > 1:
        raise source.error("invalid syntax", start)
    return node


def _mask_exception_types(source: Source, start: int, masks: list[Mask]) -> int:
    end, commas, inner = source.scan(start, (b":", b"\n", b"as"))
    if not commas:
        masks += inner
        return end
    if source.data.startswith(b"as", end):
        raise source.error("multiple exception types must be parenthesized when using 'as'", start)
    if not source.data.startswith(b":", end):
        raise source.error("expected ':'", end)
    types = source.expression(start, end, inner)
    if not isinstance(types, ast.Tuple) or any(isinstance(t, ast.Starred) for t in types.elts):
        raise source.error("invalid syntax", start)

    def graft(_: ast.Constant) -> ast.expr:
        return types

    # There may be no room for brackets, but there is for an empty string.
    masks.append(Mask(start, end, source.cover(start, end, b'""'), graft))
    return end
