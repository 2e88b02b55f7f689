"""A string-building expression as one text, and that text as a literal again.

In the text, a private-use character stands for each interpolated expression, and another for each
line break between two literals, so that the layout and its comments come back.
"""

import ast
import re
import string
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import libcst as cst

from .source import Unmendable, require

HOLE = "[\U000f0000-\U000ffffd]"
BREAK = "[\U00100000-\U0010fffd]"
_FIRST_HOLE, _FIRST_BREAK = 0xF0000, 0x100000
_PERCENT = re.compile(r"%(?:\((\w+)\))?(.?)", re.S)
_code = cst.Module([]).code_for_node


class Hole(NamedTuple):
    code: str
    suffix: str = ""  # as in an f-string: `!r`, `:.2f`

    @property
    def tree(self) -> ast.expr:
        return ast.parse(f"({self.code})", mode="eval").body


def _comments(node: cst.CSTNode) -> list[str]:
    """`libcst.matchers` could find them, but takes 0.3 s to import."""
    if isinstance(node, cst.Comment):
        return [node.value]
    return [comment for child in node.children for comment in _comments(child)]


class Texts:
    """`constant` gives the text that a name stands for, if that is fixed."""

    def __init__(self, constant: Callable[[str], str | None]) -> None:
        self._constant = constant
        self._holes: list[Hole] = []
        self._breaks: list[str] = []
        self._fragments: dict[str, str] = {}
        self._triple = False
        self.comments: list[str] = []

    def hole(self, mark: str) -> Hole:
        return self._holes[ord(mark) - _FIRST_HOLE]

    def holes_in(self, text: str) -> list[Hole]:
        return [self.hole(mark) for mark in re.findall(HOLE, text)]

    def read(self, code: str) -> str:
        require(not re.search(f"{HOLE}|{BREAK}", code))
        node = cst.parse_expression(f"({code})")
        self.comments += _comments(node)
        return self._text(node.with_changes(lpar=node.lpar[1:], rpar=node.rpar[:-1]))

    def _text(self, node: cst.BaseExpression) -> str:
        match node:
            case cst.SimpleString(evaluated_value=str(value)):
                self._triple |= len(node.quote) == 3
                return value
            case cst.FormattedString():
                self._triple |= len(node.quote) == 3
                return "".join(self._part(node, part) for part in node.parts)
            case cst.ConcatenatedString():
                gap = self._break(_code(node.whitespace_between))
                return self._text(node.left) + gap + self._text(node.right)
            case cst.BinaryOperation(operator=cst.Add() as plus):
                before, after = _code(plus.whitespace_before), _code(plus.whitespace_after)
                gap = after if "\n" in after else before
                return self._text(node.left) + self._break(gap) + self._text(node.right)
            case cst.BinaryOperation(operator=cst.Modulo()):
                return self._percent(self._template(node.left), node.right)
            case cst.Call(func=cst.Attribute(attr=cst.Name("format")) as method):
                return self._format(self._template(method.value), node)
            case _:
                return self._interpolate(node)

    def _part(self, whole: cst.FormattedString, part: cst.BaseFormattedStringContent) -> str:
        if isinstance(part, cst.FormattedStringText):
            literal = f"{whole.prefix.replace('f', '')}{whole.quote}.{part.value}.{whole.quote}"
            return ast.literal_eval(literal)[1:-1].replace("{{", "{").replace("}}", "}")
        assert isinstance(part, cst.FormattedStringExpression)
        require(not part.equal)
        spec = "".join(map(_code, part.format_spec or ()))
        return self._interpolate(part.expression, part.conversion, spec)

    def _template(self, node: cst.BaseExpression) -> str:
        text = self._constant(node.value) if isinstance(node, cst.Name) else self._text(node)
        if text is None or re.search(HOLE, text):
            raise Unmendable
        return text

    def _percent(self, template: str, given: cst.BaseExpression) -> str:
        items = given.elements if isinstance(given, cst.Tuple | cst.Dict) else [cst.Element(given)]
        positional = [item.value for item in items if isinstance(item, cst.Element)]
        named = {
            item.key.evaluated_value: item.value
            for item in items
            if isinstance(item, cst.DictElement) and isinstance(item.key, cst.SimpleString)
        }
        require(len(positional) + len(named) == len(items))

        def field(found: re.Match[str]) -> str:
            name, kind = found.groups()
            if kind == "%":
                return "%"
            require(kind in ("s", "r", "d") and (name in named if name else positional))
            value = named[name] if name else positional.pop(0)
            if kind == "d":
                value = cst.Call(cst.Name("int"), [cst.Arg(value)])
            return self._interpolate(value, "r" if kind == "r" else None)

        text = _PERCENT.sub(field, template)
        require(not positional)
        return text

    def _format(self, template: str, call: cst.Call) -> str:
        require(not any(argument.star for argument in call.args))
        given = {
            a.keyword.value if a.keyword else str(at): a.value for at, a in enumerate(call.args)
        }
        text, automatic = "", count()
        for literal, field, spec, conversion in string.Formatter().parse(template):
            text += literal
            if field is not None:
                name, *attributes = field.split(".")
                name = name or str(next(automatic))
                require(name in given and "{" not in (spec or "") and "[" not in field)
                value = given[name]
                require(not attributes or isinstance(value, cst.Name | cst.Attribute))
                for attribute in attributes:
                    value = cst.Attribute(value, cst.Name(attribute))
                text += self._interpolate(value, conversion, spec)
        return text

    def _interpolate(
        self, node: cst.BaseExpression, conversion: str | None = None, spec: str | None = None
    ) -> str:
        suffix = (f"!{conversion}" if conversion in ("r", "a") else "") + (
            f":{spec}" if spec else ""
        )
        fixed = self._constant(node.value) if isinstance(node, cst.Name) and not suffix else None
        if fixed and re.search(r"[\s%?']", fixed):
            # A fragment of SQL: it may hold placeholders, or decide what the next piece is.
            self._fragments[fixed] = _code(node)
            return fixed
        return self._mark(Hole(_code(node), suffix))

    def _mark(self, hole: Hole) -> str:
        self._holes.append(hole)
        return chr(_FIRST_HOLE + len(self._holes) - 1)

    def _break(self, gap: str) -> str:
        if "\n" not in gap:
            return ""
        self._breaks.append(gap)
        return chr(_FIRST_BREAK + len(self._breaks) - 1)

    def write(self, text: str) -> str:
        for fragment, name in self._fragments.items():
            text = text.replace(fragment, self._mark(Hole(name)), 1)
        pieces = re.split(f"({BREAK})", text)
        written = self._literal(pieces[0])
        for mark, piece in zip(pieces[1::2], pieces[2::2], strict=True):
            gap = self._breaks[ord(mark) - _FIRST_BREAK]
            if piece or "#" in gap:
                written += gap + self._literal(piece)
        return written

    def _literal(self, text: str) -> str:
        codes = "".join(hole.code for hole in self.holes_in(text))
        require(not re.search(r"[\\\n#]", codes))  # not allowed in an f-string before 3.12
        quotes = [quote for quote in "\"'" if quote not in codes]
        require(quotes)
        is_long = self._triple and "\n" in text
        quote = quotes[0] * (3 if is_long else 1)

        def escaped(found: re.Match[str]) -> str:
            sign = found[0]
            if re.match(HOLE, sign):
                return "{{{}{}}}".format(*self.hole(sign))
            if sign in "{}":
                return sign * 2 if codes else sign
            if sign == quote[0]:
                is_harmless = is_long and text[found.end() : found.end() + 1] not in ("", sign)
                return sign if is_harmless else f"\\{sign}"
            return sign if sign in "'\"" or (is_long and sign in "\n\t") else repr(sign)[1:-1]

        return ("f" if codes else "") + quote + re.sub(r"[^\w ]", escaped, text) + quote
