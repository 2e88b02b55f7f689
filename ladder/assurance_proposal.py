"""A policy that the app meets as it is, and that it fails once any of its guards is dropped."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from ..analyzers.contracts.model import shape_of
from ..analyzers.evidence.cover import (
    AUTHENTICATED,
    CSRF,
    SAFE_METHODS,
    TYPED_RESPONSE,
    VALIDATED_BODY,
    methods_of,
)
from ..core.config import AssuranceRule
from .assurance import RouteAssurance
from .assurance_policy import METHODS, literal_glob

_Kinds = tuple[str, ...]
_WIDEST_LINE = 100


def is_public(route: RouteAssurance) -> bool:
    return all(found.kind != AUTHENTICATED for found in route.found)


def propose(routes: Iterable[RouteAssurance]) -> list[AssuranceRule]:
    """Routes that differ from the rest are listed by name, so that a new one must be guarded."""
    held = _guards_by_request(routes)
    usual = _usual(held)
    listed: dict[tuple[_Kinds, str], list[str]] = {}
    for (path, method), kinds in sorted(held.items()):
        if kinds != _asked_of(method, usual):
            listed.setdefault((kinds, path), []).append(method)
    groups: dict[tuple[bool, _Kinds, _Kinds], list[str]] = {}
    for (kinds, path), methods in listed.items():
        key = (AUTHENTICATED in kinds, kinds, tuple(sorted(methods, key=METHODS.index)))
        groups.setdefault(key, []).append(literal_glob(path))
    rules = [
        AssuranceRule(_name(kinds, methods), tuple(paths), methods, require=kinds)
        for (_, kinds, methods), paths in sorted(groups.items())
    ]
    return [*rules, AssuranceRule("everything else", ("/**",), require=usual)]


def _guards_by_request(routes: Iterable[RouteAssurance]) -> dict[tuple[str, str], _Kinds]:
    """Where a rule cannot tell two routes apart, it asks what both have."""
    held: dict[tuple[str, str], _Kinds] = {}
    spellings: dict[str, str] = {}
    for route in routes:
        path = spellings.setdefault(shape_of(route.path), route.path)
        kinds = {found.kind for found in route.found} - {VALIDATED_BODY, TYPED_RESPONSE}
        for method in methods_of(route.method):
            common = kinds.intersection(held.get((path, method), kinds))
            held[path, method] = _asked_of(method, sorted(common))
    return {request: kinds for request, kinds in held.items() if request[1] in METHODS}


def _usual(held: dict[tuple[str, str], _Kinds]) -> _Kinds:
    """What most guarded routes have. A new route is held to that."""
    guarded = {request: kinds for request, kinds in held.items() if AUTHENTICATED in kinds}
    writes = [kinds for (_, method), kinds in guarded.items() if method not in SAFE_METHODS]
    common = Counter(writes or guarded.values()).most_common(1)
    return common[0][0] if common else (AUTHENTICATED,)


def _asked_of(method: str, kinds: Iterable[str]) -> _Kinds:
    return tuple(kind for kind in kinds if not (kind == CSRF and method in SAFE_METHODS))


def _name(kinds: _Kinds, methods: _Kinds) -> str:
    words = kinds if AUTHENTICATED in kinds else ("public", *kinds)
    return f"{', '.join(words)}: {' '.join(methods)}"


def as_toml(rules: Iterable[AssuranceRule], table: str) -> str:
    """`table` is the dotted name of the config's own table, with its dot; or nothing."""
    return "".join(f"{line}\n" for rule in rules for line in _lines(rule, table))


def _lines(rule: AssuranceRule, table: str) -> Iterator[str]:
    yield ""
    if AUTHENTICATED not in rule.require:
        yield "# Review these: nothing was shown to refuse a caller who has no credentials."
    yield f"[[{table}assurance.rules]]"
    yield f"name = {_quoted(rule.name)}"
    for key, values in (
        ("methods", rule.methods),
        ("paths", rule.paths),
        ("require", rule.require),
    ):
        line = f"{key} = [{', '.join(map(_quoted, values))}]"
        if len(line) > _WIDEST_LINE:
            yield from (f"{key} = [", *(f"    {_quoted(value)}," for value in values), "]")
        elif values or key == "require":
            yield line


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
