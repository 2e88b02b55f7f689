"""Turning the values that are interpolated into SQL into parameters of the call that runs it."""

import ast
import re

from ...core.diagnostics import Edit, Place
from ..python import PlaceholderStyle
from .source import Source, last_name, names_in, require, sole
from .sql_parameters import RUNS_SQL, Parameters
from .sql_text import BREAK, HOLE, Hole, Texts
from .sql_trace import Part, Trace
from .sql_values import Token, tokens_of

_NOT_TEXT = frozenset({"int", "float", "bool", "UUID", "date", "datetime", "Decimal"})


def edits(
    source: Source,
    place: Place,
    style: PlaceholderStyle,
    tainted: tuple[str, ...],
    templates: dict[str, str],
) -> list[Edit]:
    calls = source.nodes_at(place, ast.Call)
    call = sole([call for call in calls if call.args and RUNS_SQL.fullmatch(last_name(call))])
    trace = Trace(source, call)
    texts = Texts(lambda name: templates.get(name) or trace.constant(name))
    return _Binder(trace, texts, style, set(tainted)).edits()


class _Binder:
    def __init__(
        self, trace: Trace, texts: Texts, style: PlaceholderStyle, tainted: set[str]
    ) -> None:
        self._trace = trace
        self._source = trace.source
        self._style: PlaceholderStyle = style
        self._tainted = tainted
        self._texts = texts

    def edits(self) -> list[Edit]:
        parts, texts = self._trace.parts, self._texts
        before = [texts.read(self._source.code(part.node)) for part in parts]
        holes = texts.holes_in("".join(before))
        if not any(map(self._is_tainted, holes)):
            self._tainted = self._trace.derived_from(self._tainted)
        require(any(map(self._is_tainted, holes)))
        tokens = [*tokens_of(before, is_whole=[part.is_whole for part in parts])]
        written = [t.text for part in tokens for t in part if t.kind == "placeholder"]
        parameters = Parameters(self._trace, self._style, written)
        found: list[Edit] = []
        kept = ""
        for part, text, its_tokens in zip(parts, before, tokens, strict=True):
            following = [*(token.text for token in its_tokens[1:]), ""]
            after = "".join(
                self._rewrite(token, next_text, part, parameters)
                for token, next_text in zip(its_tokens, following, strict=False)
            )
            code = self._source.code(part.node)
            if after != text:
                code = self._bracketed(texts.write(after), part)
                found.append(self._source.replace(part.node, code))
            kept += code
        require(all(comment in kept for comment in texts.comments))
        return found + parameters.edits(names_in(*(hole.tree for hole in holes)))

    def _rewrite(self, token: Token, following: str, part: Part, parameters: Parameters) -> str:
        holes = self._texts.holes_in(token.text)
        if token.kind == "placeholder" and parameters.keep(token.text, part):
            return token.text
        value = self._value(token, holes, parameters) if token.kind in ("quoted", "bare") else None
        if value is None:
            require(not any(map(self._is_tainted, holes)))
            parameters.has_fragments |= bool(holes) and token.text[0] not in "'\"`"
            return parameters.escaped(token.text)
        placeholder = parameters.add(value, _label(holes[0].tree), part)
        if following == "::" and placeholder[0] == ":":
            placeholder = f"({placeholder})"  # SQLAlchemy overlooks `:name::type`
        return placeholder + "".join(re.findall(BREAK, token.text))

    def _value(self, token: Token, holes: list[Hole], parameters: Parameters) -> str | None:
        """The Python expression to bind; None to leave the piece in the text."""
        if any(self._holds_sql(hole, token) for hole in holes):
            return None
        hole, kind = holes[0], self._trace.annotation(holes[0].tree)
        is_typed = self._style == "numeric"  # asyncpg converts nothing
        if token.kind == "bare":
            if hole.suffix == "!r":
                return hole.code if self._is_tainted(hole) else None
            is_value = kind in ("int", "float") or self._is_tainted(hole)
            is_sure = hole.suffix in ("", ":d") and not (is_typed and kind == "str")
            return hole.code if is_value and is_sure else None
        inner = parameters.unescaped(re.sub(BREAK, "", token.text)[1:-1].replace("''", "'"))
        if not re.fullmatch(HOLE, inner) or hole.suffix:
            return self._texts.write(inner)
        is_text = kind == "str" or (self._is_tainted(hole) and kind not in _NOT_TEXT)
        return hole.code if is_text or is_typed else f"str({hole.code})"

    def _holds_sql(self, hole: Hole, token: Token) -> bool:
        """Quoted, escaped or joined by hand: bound as it is, it would mean something else."""
        tree = hole.tree
        values = [tree, *(v for name in names_in(tree) for v in self._trace.values_of(name))]
        for node in (node for value in values for node in ast.walk(value)):
            if isinstance(node, ast.Constant) and "'" in str(node.value):
                return True
            is_built = isinstance(node, ast.JoinedStr) or (
                isinstance(node, ast.Call) and last_name(node) in ("join", "format")
            )
            if is_built and token.kind == "bare":
                return True
        return False

    def _is_tainted(self, hole: Hole) -> bool:
        return not self._tainted.isdisjoint(names_in(hole.tree))

    def _bracketed(self, code: str, part: Part) -> str:
        """The brackets that let it span lines may have been around only a piece of it."""
        if part.statement is None:
            return code
        head = self._source.text[self._source.start(part.statement) : self._source.start(part.node)]
        try:
            ast.parse(code, mode="eval")
        except SyntaxError:
            return code if "(" in head else f"({code})"
        return code


def _label(node: ast.expr) -> str:
    """A name for a named placeholder: `q` for `request.args.get("q")` and for `q.lower()`."""
    match node:
        case (
            ast.Name(name)
            | ast.Attribute(attr=name)
            | ast.Subscript(slice=ast.Constant(str(name)))
            | ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(name)), *_])
        ) if name.isascii() and name.isidentifier():
            return name
        case ast.Call(ast.Attribute(inner)) | ast.Call(_, [inner]):
            return _label(inner)
        case _:
            return "value"
