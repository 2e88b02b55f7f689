"""Where a request goes once a gate has caught a failed credential check."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from ..auth import refuses_in
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all, walk
from .summary import Summary

_NEXT_LAYER = re.compile(r"_?(call_next|get_response|(next_|wsgi_|asgi_|inner_)?app|dispatch)")
_NOBODY = re.compile(r"anon|guest|public|unauth|empty", re.I)
_IDENTITY = re.compile(r"sub|id|user|role|admin|scope|email|claims|principal|identity", re.I)
_SETTINGS = frozenset({"getenv", "environ", "settings", "config"})


class Admits(Enum):
    """How a gate of some kind lets a request through."""

    BY_PASSING_ON = auto()  # a decorator or middleware calls the next layer
    BY_SILENCE = auto()  # a hook returns nothing
    BY_RETURNING = auto()  # nobody looks at its result, so only an exception refuses
    BY_ANSWER = auto()  # it returns a user, or True
    BY_TRUE = auto()  # a gate's helper, whose other answers may mean anything


class _Value(Enum):
    NONE = auto()
    FALSE = auto()  # or anything empty
    TRUE = auto()
    SOMEBODY = auto()  # an identity that nothing vouches for
    UNAFFECTED = auto()  # the same as after a check that passed
    UNKNOWN = auto()


class Swallow(NamedTuple):
    """An `except`, or a `suppress`, with the statements around it in the order of running."""

    line: int
    column: int
    errors: list[str]
    before: list[n.Stmt]
    guarded: list[n.Stmt]
    on_success: list[n.Stmt]
    handler: list[n.Stmt]
    final: list[n.Stmt]
    after: list[n.Stmt]


def swallows(
    summary: Summary, body: list[n.Stmt], before: list[n.Stmt], after: list[n.Stmt]
) -> Iterator[Swallow]:
    for at, node in enumerate(body):
        if not isinstance(node, n.Try | n.With | n.If | n.For | n.While):
            continue
        head, tail = before + body[:at], body[at + 1 :] + after
        if isinstance(node, n.Try):
            for h in node.handlers:
                errors = [last_name(kind) for kind in h.types]
                yield Swallow(
                    h.line, h.column, errors, head, node.body, node.orelse, h.body, node.final, tail
                )
        elif isinstance(node, n.With):
            for call, name in summary.library_calls:
                if name == "contextlib.suppress" and any(call is item for item, _ in node.items):
                    errors = [last_name(kind) for kind in call.args]
                    yield Swallow(node.line, node.column, errors, head, node.body, [], [], [], tail)
        if isinstance(node, n.For | n.While):  # every round fails, and then comes the `else`
            yield from swallows(summary, node.body, head, [n.Jump("continue"), node, *tail])
        else:
            yield from swallows(summary, node.body, head, tail)
            if not isinstance(node, n.With):
                yield from swallows(summary, node.orelse, head, tail)


def callees_at(summary: Summary, call: n.Call) -> list[Summary]:
    at = (call.line, call.column)
    return [edge.callee for edge in summary.edges if (edge.place.line, edge.place.column) == at]


def lets_through(
    summary: Summary, admits: Admits, swallow: Swallow, other_checks: Iterable[n.Call]
) -> bool:
    """`other_checks` are calls that refuse a bad credential: another way to sign in."""
    path = _Path(summary, admits, [*other_checks])
    path.learn(swallow.before)
    path.affected = _stored(swallow.guarded + swallow.on_success + swallow.handler)
    verdict = path.run(swallow.handler)
    if (overruled := path.run(swallow.final)) is not None:
        return overruled
    if verdict is not None:
        return verdict
    ending = (swallow.guarded + swallow.on_success)[-1:]
    path.only_on_failure = any(isinstance(node, n.Return | n.Jump) for node in walk(ending))
    after = swallow.after
    if any(isinstance(node, n.Jump) for node in swallow.handler):
        after = [n.Jump("continue"), *after]
    return bool(path.run([*after, n.Return(n.Const(None), 0)]))


def passes(summary: Summary, admits: Admits, body: list[n.Stmt]) -> bool:
    """Whether these statements alone let the request through."""
    return bool(_Path(summary, admits, []).run(body))


def _stored(body: list[n.Stmt]) -> set[str]:
    """The last name of everything that the statements set: `user` for `request.state.user`."""
    targets = [target for node in find_all(n.Assign, body) for target in node.targets]
    names = {last_name(target) for target in targets}
    return names | _words(t for t in targets if isinstance(t, n.Sequence | n.Subscript))


def _words(nodes: Iterable[n.Expr]) -> set[str]:
    words = (node.value if type(node) is n.Const else last_name(node) for node in walk(nodes))
    return {word for word in words if type(word) is str and word}


class _Path:
    """A verdict is True for a request that gets through, False for one refused, else None."""

    def __init__(self, summary: Summary, admits: Admits, other_checks: list[n.Call]) -> None:
        self._summary = summary
        self._admits = admits
        self._other_checks = other_checks
        self._known: dict[str, _Value] = {}
        self.affected = set[str]()  # the names whose value depends on how the check went
        self.only_on_failure = True  # a caller who passed the check does not come this way

    def learn(self, before: list[n.Stmt]) -> None:
        for node in before:
            for assign in find_all(n.Assign, [node]):
                is_sure = assign is node and isinstance(assign.value, n.Const | n.Mapping)
                self._store(assign, self._value(assign.value) if is_sure else _Value.UNKNOWN)

    def run(self, body: list[n.Stmt]) -> bool | None:
        statements = iter(body)
        for node in statements:
            if isinstance(node, n.Jump):
                loop = next((s for s in statements if isinstance(s, n.For | n.While)), None)
                verdict = self.run(loop.orelse) if loop else None
            else:
                verdict = self._step(node)
            if verdict is not None:
                return verdict
        return None

    def _step(self, node: n.Stmt) -> bool | None:
        match node:
            case n.Raise():
                return False
            case n.If(test, body, orelse):
                return self._branch(test, body, orelse)
            case n.Assert(test):
                return self._branch(test, [], [n.Raise(None, 0)])
            case n.Return(n.IfExp(test, yes, no)):
                return self._branch(test, [n.Return(yes, 0)], [n.Return(no, 0)])
            case n.Try():
                return self.run(node.body + node.orelse + node.final)
            case n.With():
                return self.run(node.body)
            case n.For() | n.While():
                return self._branch(n.Name(""), node.body, node.orelse)
            case n.Return(value) | n.Evaluate(n.Yield(value)):
                verdict = self._calls(value)
                return self._answer(self._value(value)) if verdict is None else verdict
            case n.Evaluate(value):
                return self._calls(value)
            case n.Assign(value=value) if value:
                if self._is_affected(value):
                    self.affected |= _stored([node])
                self._store(node, self._value(value))
                return self._calls(value)
            case _:
                return None

    def _store(self, node: n.Assign, value: _Value) -> None:
        self._known.update((as_text(target), value) for target in node.targets)

    def _is_affected(self, node: n.Expr) -> bool:
        return not self.affected.isdisjoint(_words([node]))

    def _branch(self, test: n.Expr, body: list[n.Stmt], orelse: list[n.Stmt]) -> bool | None:
        truth = self._truth(test)
        if truth is not None:
            return self.run(body if truth else orelse)
        start, arms = self._known, list[tuple[bool | None, dict[str, _Value]]]()
        for arm in (body, orelse):
            self._known = dict(start)
            arms.append((self.run(arm), self._known))
        verdicts = [verdict for verdict, _ in arms]
        # A test that only a setting decides, or that a good credential meets too, stops nobody.
        may_tell = self._is_affected(test) or (self.only_on_failure and not _is_setting(test))
        if may_tell and False in verdicts:
            return False
        going_on = [known for verdict, known in arms if verdict is None]
        if not going_on:
            return True in verdicts
        first, last = going_on[0], going_on[-1]
        differing = {key for key in {*first, *last} if first.get(key) != last.get(key)}
        self._known = first | dict.fromkeys(differing, _Value.UNKNOWN)
        if may_tell:
            self.affected |= _stored(body + orelse)
        return None

    def _truth(self, test: n.Expr) -> bool | None:
        match test:
            case n.Unary("not", inner):
                truth = self._truth(inner)
                return None if truth is None else not truth
            case n.BoolOp(op, values):
                truths, deciding = [self._truth(value) for value in values], op == "or"
                return deciding if deciding in truths else None if None in truths else not deciding
            case n.Compare("is" | "is not" as op, left, n.Const(None)):
                if self._truth(left) is None:
                    return None
                return (self._value(left) is _Value.NONE) == (op == "is")
            case n.Name() | n.Attr() | n.Const():
                value = self._value(test)
                if value in (_Value.UNKNOWN, _Value.UNAFFECTED):
                    return None
                return value in (_Value.TRUE, _Value.SOMEBODY)
            case _:
                return None

    def _calls(self, value: n.Expr) -> bool | None:
        for call in find_all(n.Call, [value]):
            callees = callees_at(self._summary, call)
            if self._admits is Admits.BY_PASSING_ON and self._is_next_layer(call, callees):
                return True
            if last_name(call) == "abort" or any(not callee.returns for callee in callees):
                return False
            is_told = self.only_on_failure or any(map(self._is_affected, call.args))
            if is_told and (call in self._other_checks or any(c.raises for c in callees)):
                return False
        return None

    def _is_next_layer(self, call: n.Call, callees: list[Summary]) -> bool:
        name = last_name(call)
        if _NEXT_LAYER.fullmatch(name):
            return True
        if callees or any(call is node for node, _ in self._summary.library_calls):
            return False
        if any(type(argument) is n.Star for argument in call.args):
            return True
        # The wrapped function is a name from an enclosing function, which nothing resolves.
        function = self._summary.function
        return type(call.func) is n.Name and not (
            name in self._known
            or name in function.scope.module.scope.vars
            or name in ("send", "receive", "start_response")
            or hasattr(builtins, name)
        )

    def _value(self, node: n.Expr | None) -> _Value:
        match node:
            case None | n.Const(None):
                return _Value.NONE
            case n.Const(True):
                return _Value.TRUE
            case n.Const(False | "") | n.Mapping([]) | n.Sequence(_, []):
                return _Value.FALSE
            case n.Await(inner):
                return self._value(inner)
            case n.Name() | n.Attr() if as_text(node) in self._known:
                known = self._known[as_text(node)]
                if known is not _Value.UNKNOWN:
                    return known
            case n.Subscript(owner) | n.Attr(owner) | n.Call(n.Attr(owner, "get")) if (
                self._known.get(as_text(owner)) is _Value.SOMEBODY
            ):
                return _Value.SOMEBODY
            case _:
                pass
        if self.only_on_failure:
            return _Value.SOMEBODY if self._is_made_up(node) else _Value.UNKNOWN
        return _Value.UNKNOWN if self._is_affected(node) else _Value.UNAFFECTED

    def _is_made_up(self, node: n.Expr) -> bool:
        words = " ".join(_words([node]))
        has_blank = any(not const.value for const in find_all(n.Const, [node]))
        if re.search(r"verify_signature|unverified", words):
            return True
        if has_blank or _NOBODY.search(words) or refuses_in([node]):
            return False
        if type(node) is n.Call:  # the project's own function may be another way to sign in
            callees = callees_at(self._summary, node)
            if any(callee.function.node.name != "__init__" for callee in callees):
                return False
        is_constant = type(node) is n.Name and node.id.isupper()
        is_built = is_constant or isinstance(node, n.Mapping | n.Call | n.Const)
        return is_built and bool(_IDENTITY.search(words))

    def _answer(self, value: _Value) -> bool:
        match self._admits:
            case Admits.BY_PASSING_ON:
                return False
            case Admits.BY_SILENCE:
                return value is _Value.NONE
            case Admits.BY_RETURNING:
                return True
            case Admits.BY_ANSWER:
                return value in (_Value.TRUE, _Value.SOMEBODY, _Value.UNAFFECTED)
            case Admits.BY_TRUE:
                return value in (_Value.TRUE, _Value.SOMEBODY)


def _is_setting(test: n.Expr) -> bool:
    names = [node.id for node in find_all(n.Name, [test])]
    return all(name.isupper() or name in _SETTINGS or name == "os" for name in names)
