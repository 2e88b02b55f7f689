"""The parameters of a call that runs SQL: those that it has, and those that are being added."""

import ast
import re
from itertools import chain, count, groupby
from typing import NamedTuple

from ...core.diagnostics import Edit
from ..python import PlaceholderStyle
from .arguments import add_arguments, is_spread
from .source import Source, Unmendable, last_line, last_name, name_bound_by, names_in, require
from .sql_trace import Part, Trace

_BY_KEYWORD = ("exec", "read_sql", "read_sql_query")
RUNS_SQL = re.compile(
    r"execute(_sql|_fetchall|_insert)?|exec_driver_sql|raw|RawSQL|cursor|(stream_)?scalars?|stream"
    rf"|fetch(row|val|_all|_one|_val)?|{'|'.join(_BY_KEYWORD)}"
)
_KEYWORDS = ("params", "parameters", "vars", "args", "values")
_ALWAYS_FORMATTED = ("raw", "RawSQL")  # Django applies `%` to these even with no parameters


class _Style(NamedTuple):
    positional: str | None
    named: str | None
    written: str  # matches a placeholder that is already there


_STYLES: dict[PlaceholderStyle, _Style] = {
    "qmark": _Style("?", ":{}", r"\?|:\w+"),
    "format": _Style("%s", "%({})s", r"%.*s"),
    "numeric": _Style("${}", None, r"\$\d+"),
    "named": _Style(None, ":{}", r":\w+"),
}


class _Slot(NamedTuple):
    part: Part
    value: str | None  # None for a placeholder that was already there
    name: str = ""


class Parameters:
    def __init__(self, trace: Trace, style: PlaceholderStyle, written: list[str]) -> None:
        self._trace, self._source, self._call = trace, trace.source, trace.call
        self._style = _STYLES[style]
        self._is_spread = style == "numeric"
        self._given = self._find_given()
        self._slots: list[_Slot] = []
        self.has_fragments = False
        """Whether interpolated SQL remains, which may hold placeholders."""
        require(not is_spread(self._call) and not any(re.match(r"\?\d", w) for w in written))
        is_formatted = self._given is not None or last_name(self._call) in _ALWAYS_FORMATTED
        self._must_escape = style == "format" and not is_formatted
        self._was_escaped = style == "format" and is_formatted
        ours = (w for w in written if re.fullmatch(self._style.written, w))
        self._names = {name for w in ours for name in re.findall(r"[:(](\w+)", w)}
        is_dict = isinstance(self._given, ast.Dict)
        self._is_named = bool(self._style.named and (self._names or is_dict or style == "named"))

    def _find_given(self) -> ast.expr | None:
        call = self._call
        if len(call.args) > 1 and last_name(call) not in _BY_KEYWORD:
            return call.args[1]
        return next((k.value for k in call.keywords if k.arg in _KEYWORDS), None)

    def escaped(self, sql: str) -> str:
        return sql.replace("%", "%%") if self._must_escape else sql

    def unescaped(self, sql: str) -> str:
        return sql.replace("%%", "%") if self._was_escaped else sql

    def keep(self, placeholder: str, part: Part) -> bool:
        """Whether the driver already takes it for a placeholder."""
        if self._must_escape or not re.fullmatch(self._style.written, placeholder):
            return False
        self._slots.append(_Slot(part, None))
        return True

    def add(self, value: str, label: str, part: Part) -> str:
        """The placeholder that stands for the value."""
        if self._is_named:
            label = _unused(label, self._names)
            self._names.add(label)
        number = len(self._call.args) + len(self._added)
        self._slots.append(_Slot(part, value, label))
        if self._is_named:
            return (self._style.named or "").format(label)
        return (self._style.positional or "").format(number)

    @property
    def _added(self) -> list[_Slot]:
        return [slot for slot in self._slots if slot.value is not None]

    def edits(self, names: set[str]) -> list[Edit]:
        """`names` are the variables that the added values read."""
        if self._trace.is_straight(names):
            items = [slot.value and self._item(slot) for slot in self._slots]
            return self._hand_over(items)
        # The statement is put together as the function runs, so its values must be too.
        require(not self._is_spread)
        taken = {*map(name_bound_by, ast.walk(self._trace.function))} | names_in(
            self._trace.function
        )
        variable = _unused("sql_values", {name for name in taken if name})
        runs = [is_old for is_old, _ in groupby(slot.value is None for slot in self._slots)]
        if not self._is_named:
            is_repeated = (self._is_repeated(s.part) for s in self._slots if s.value is None)
            require(len(runs) <= 2 and not any(is_repeated))
        first = self._slots.index(self._added[0])
        spread = f"**{variable}" if self._is_named else f"*{variable}"
        items = [
            spread if at == first else None
            for at, s in enumerate(self._slots)
            if at == first or s.value is None
        ]
        collected = [edit for part in self._trace.parts for edit in self._collect(variable, part)]
        return collected + self._hand_over(items, whole=variable)

    def _item(self, slot: _Slot) -> str:
        return f'"{slot.name}": {slot.value}' if self._is_named else slot.value or ""

    def _is_repeated(self, part: Part) -> bool:
        loops = self._trace.loops_around
        return not part.is_whole and loops(part.node) != loops(self._trace.parts[0].node)

    def _collect(self, variable: str, part: Part) -> list[Edit]:
        items = [self._item(slot) for slot in self._added if slot.part is part]
        listed = f"{{{', '.join(items)}}}" if self._is_named else f"[{', '.join(items)}]"
        if part.is_whole:
            line = f"{variable} = {listed}"
        elif items:
            require(not (self._is_named and self._is_repeated(part)))
            line = f"{variable} {'|=' if self._is_named else '+='} {listed}"
        else:
            return []
        source, statement = self._source, part.statement
        if not (statement and source.starts_line(statement) and source.ends_line(statement)):
            raise Unmendable
        end = source.line_end(last_line(statement))
        return [source.insert(end, f"\n{source.indent(statement.lineno)}{line}")]

    def _hand_over(self, items: list[str | None], whole: str | None = None) -> list[Edit]:
        """`items` are in the order of the placeholders, with None for each that was there."""
        source, call, given = self._source, self._call, self._given
        added = [item for item in items if item]
        if self._is_spread:
            return add_arguments(source, call, added, positional=True)
        if given is None:
            text = whole or self._display(added)
            if last_name(call) in _BY_KEYWORD:
                return add_arguments(source, call, [f"params={text}"])
            return add_arguments(source, call, [text], positional=True)
        require("#" not in source.code(given))
        if self._is_named:
            return [source.replace(given, self._display([*_entries(source, given), *added]))]
        return [source.replace(given, self._display(self._merged(given, items)))]

    def _merged(self, given: ast.expr, items: list[str | None]) -> list[str]:
        source = self._source
        is_display = isinstance(given, ast.Tuple | ast.List)
        old = [*map(source.code, given.elts)] if is_display else [f"*{_operand(source, given)}"]
        if len(old) == items.count(None) and not any(item[0] == "*" for item in old):
            return [item or old.pop(0) for item in items]
        # How many there are is not known, so they must all come before the new ones, or all after.
        runs = [is_new for is_new, _ in groupby(map(bool, items))]
        require(len(runs) <= 2 and not self.has_fragments)
        added = [item for item in items if item]
        return added + old if runs == [True, False] else old + added

    def _display(self, items: list[str]) -> str:
        listed = ", ".join(items)
        if self._is_named:
            return f"{{{listed}}}"
        if isinstance(self._given, ast.List) or last_name(self._call) in _ALWAYS_FORMATTED:
            return f"[{listed}]"
        return f"({listed},)" if len(items) == 1 else f"({listed})"


def _entries(source: Source, given: ast.expr) -> list[str]:
    require(not isinstance(given, ast.List | ast.ListComp | ast.Tuple))  # many rows at once
    if not isinstance(given, ast.Dict):
        return [f"**{_operand(source, given)}"]
    return [
        f"{source.code(key)}: {source.code(value)}" if key else f"**{_operand(source, value)}"
        for key, value in zip(given.keys, given.values, strict=True)
    ]


def _operand(source: Source, node: ast.expr) -> str:
    """What may follow a star."""
    require(not isinstance(node, ast.Constant))
    is_tight = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.ListComp)
    return source.code(node) if is_tight else f"({source.code(node)})"


def _unused(name: str, taken: set[str]) -> str:
    return next(n for n in chain([name], (f"{name}_{at}" for at in count(2))) if n not in taken)
