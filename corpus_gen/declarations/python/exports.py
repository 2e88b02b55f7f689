"""`__all__`, and the tables from which a module serves names on demand."""

import ast
import re
from collections.abc import Iterator

from .blocks import Statement, imported_module
from .facts import HOOK, Exports, ModuleFacts
from .writing import dotted, last_name, string_of

_ALL = "__all__"
_CHANGE = re.compile(r"__all__(?:\.append\(|\.extend\(| ?\+?= )")
_COLLECTIONS = (ast.List, ast.Tuple, ast.Set)


def read_exports(block: list[Statement], facts: ModuleFacts, text: str) -> None:
    values: dict[str, ast.expr] = {}
    is_whole = True
    for node, when, *_ in block:
        part = Exports(when, [], [])
        match node:
            case ast.Assign([*_, ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                if name != _ALL:
                    values[name] = value
                    continue
            case ast.AugAssign(ast.Name("__all__"), _, value):
                pass
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), method), [value])):
                part.removes = method == "remove"
            case ast.ImportFrom(names=names) if any((a.asname or a.name) == _ALL for a in names):
                value = ast.Name("__all__")
                part.borrowed.append(_ALL)
            case _:
                continue
        is_whole &= _collect(value, part, values)
        facts.exports.append(part)
    is_whole &= len(_CHANGE.findall(text)) <= len(facts.exports)  # else a function adds to it
    facts.has_all = is_whole and any(part.names or part.borrowed for part in facts.exports)
    facts.has_all |= is_whole and bool(facts.exports) and not facts.is_dynamic


def _collect(node: ast.expr, part: Exports, values: dict[str, ast.expr]) -> bool:
    """Whether all of it could be read."""
    match node:
        case ast.Constant(str(name)):
            part.names += [name] if name.isidentifier() else []
            return True
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all([_collect(item, part, values) for item in items])  # noqa: C419
        case ast.Dict(keys):
            return all([key and _collect(key, part, values) for key in keys])  # noqa: C419
        case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
            return _collect(left, part, values) & _collect(right, part, values)
        case (
            ast.Starred(inner)
            | ast.Call(ast.Name("list" | "tuple" | "sorted" | "set"), [inner])
            | ast.Call(ast.Attribute(inner, "keys" | "copy"), [])
        ):
            return _collect(inner, part, values)
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "split"), []):
            part.names += filter(str.isidentifier, text.split())
            return True
        case ast.Name("__all__"):
            return True
        case ast.Name(name) if name in values:
            return _collect(values[name], part, {k: v for k, v in values.items() if k != name})
        case ast.Name(name) if name.endswith(("all", "all__")):
            part.borrowed.append(name)
            return True
        case ast.Attribute(_, "__all__"):
            part.borrowed.append(dotted(node))
            return True
        case _:
            return False


def lazy_names(block: list[Statement], package: str) -> dict[str, list[str]]:
    """Empty unless the module has a hook. Tables differ, so all their strings are kept as hints."""
    if not any(_is_hook(each.node) for each in block):
        return {}
    lazy: dict[str, list[str]] = {HOOK: []}
    for node, *_ in block:
        is_hook = type(node) is ast.FunctionDef and node.name == HOOK
        if is_hook or type(node) in (ast.Assign, ast.AnnAssign, ast.Expr):
            for name, hints in _hints(node, package, is_hook):
                if name.isidentifier():
                    lazy.setdefault(name, []).extend(hints)
    hooks = (each.node for each in block if type(each.node) is ast.FunctionDef)
    for node in (inner for hook in hooks if hook.name == HOOK for inner in ast.walk(hook)):
        if type(node) is ast.ImportFrom:
            lazy[HOOK].append(module := imported_module(node, package))
            for alias in node.names:
                lazy.get(alias.asname or alias.name, []).append(f"{module}:{alias.name}")
    return lazy


def hinted_places(home: str, name: str, hints: list[str]) -> Iterator[tuple[str, str]]:
    """Each module, and the name in it, that the strings in `home`'s table might mean."""
    parent = home.rpartition(".")[0]
    for hint in hints:
        place, _, inner = hint.partition(":")
        relative = place.lstrip(".")
        for owner in ("", home, parent) if place == relative else (home, parent):
            if module := f"{owner}.{relative}".strip("."):
                yield module, inner or name
                yield from (
                    (module, each) for each in hints if each.isidentifier() and each != hint
                )
                above, _, last = module.rpartition(".")
                if above and (last == name or "." in relative):
                    yield above, last


def _hands_over_a_table(call: ast.expr) -> bool:
    """As in `attach(__name__, by_module={...})`."""
    if type(call) is not ast.Call:
        return False
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    return "__name__" in map(dotted, given) and any(type(each) is ast.Dict for each in given)


def _is_hook(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(_, value) | ast.Expr(value) if _hands_over_a_table(value):
            return True
        case ast.FunctionDef(name="__getattr__"):
            return True
        case ast.ImportFrom(names=names):
            return any((alias.asname or alias.name) == "__getattr__" for alias in names)
        case ast.Assign([target, *_]):
            targets = target.elts if type(target) is ast.Tuple else [target]
            return any(
                dotted(t) in ("__getattr__", "sys.modules", "sys.modules.__class__")
                for t in targets
            )
        case ast.Expr(ast.Call() as call):
            return "lazy" in dotted(call.func).lower() or "globals" in map(last_name, call.args)
        case _:
            return False


def _hints(statement: ast.stmt, package: str, is_hook: bool) -> Iterator[tuple[str, list[str]]]:
    for node in ast.walk(statement):
        if type(node) is ast.Dict:
            for key, value in zip(map(string_of, node.keys), node.values, strict=True):
                strings = _strings(value)
                if key is not None:
                    yield key, strings
                    if type(value) in _COLLECTIONS:  # names by their module
                        yield from ((name, [key]) for name in strings)
        elif is_hook and type(node) is ast.If:
            found = [hint for each in node.body for hint in _served(each, package)]
            yield from ((name, found) for name in _strings(node.test) if found)
        elif type(node) in _COLLECTIONS:
            yield from ((name, []) for name in _strings(node))


def _served(node: ast.stmt, package: str) -> list[str]:
    match node:
        case ast.ImportFrom(names=names):
            return [f"{imported_module(node, package)}:{alias.name}" for alias in names]
        case ast.Return(ast.Name(name)):
            return [f":{name}"]
        case ast.Return(ast.expr() as value) | ast.Assign(_, value):
            return _strings(value)
        case _:
            return []


def _strings(node: ast.AST) -> list[str]:
    found = filter(None, map(string_of, ast.walk(node)))
    return [text for text in found if len(text) < 200 and " " not in text and text.isprintable()]
