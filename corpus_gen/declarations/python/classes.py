"""A class's members, own and inherited, in the order in which Python looks for them."""

import re
from inspect import cleandoc
from textwrap import indent

from msgspec.structs import replace

from ..records import Member, Signature
from ..rendering import signatures_text
from .facts import Definition
from .resolver import Resolver, Target

_Identity = tuple[str, int]

_DEEPEST = 40
_SAYS_NOTHING = frozenset(
    {"object", "Generic", "Protocol", "ABC", "TypedDict", "NamedTuple", "type", "BaseException"}
)
_ROUTINE = frozenset(
    f"__{name}__"
    for name in (
        *("repr", "str", "hash", "eq", "ne", "reduce", "reduce_ex", "getstate", "setstate", "del"),
        *("copy", "deepcopy", "dir", "sizeof", "getnewargs", "class_getitem", "format"),
        *("setattr", "delattr", "getattribute", "subclasshook", "init_subclass"),
    )
)


class Classes:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._members: dict[_Identity, tuple[list[Member], list[str]]] = {}

    def class_behind(self, found: Target | None, *, of_variable: bool = False) -> Target | None:
        """Through aliases such as `Base = Model[int]`, or from a variable to its class."""
        for _ in range(_DEEPEST):
            if not (found and found.unit and found.definition):
                return None
            made = found.definition
            if made.kind == "class":
                return found
            if not made.bases or not (made.kind == "type" or of_variable):
                return None
            found = self._resolver.reference(found.unit, made.bases[0], typed=True)
            of_variable = False
        return None

    def members(self, owner: Target) -> tuple[list[Member], list[str]]:
        """With the bases that could not be read."""
        if (key := _identity(owner)) not in self._members:
            self._members[key] = self._gathered(owner)
        return self._members[key]

    def _gathered(self, owner: Target) -> tuple[list[Member], list[str]]:
        unread: list[str] = []
        found: dict[str, Member] = {}
        imagined: dict[str, Definition] = {}  # what runs in their place is inherited
        for each in self._order(owner, unread, {}):
            origin = "" if each is owner else f"{each.module}.{each.name}".removeprefix("builtins.")
            for name, made in self._completed(each).items():
                if name in found:
                    found[name].doc = found[name].doc or cleandoc(made.doc)
                    if not made.is_for_checkers and (typed := imagined.pop(name, None)):
                        found[name].signatures = _signatures(with_source(typed, made))
                elif _is_shown(made):
                    kind = {"function": "method", "variable": "field"}.get(made.kind, made.kind)
                    found[name] = Member(name, kind, _signatures(made), cleandoc(made.doc), origin)
                    if made.is_for_checkers:
                        imagined[name] = made
        return [*found.values()], [*dict.fromkeys(unread)]

    def _completed(self, owner: Target) -> dict[str, Definition]:
        """As a type checker sees them, with what only the running class has."""
        own = self._own(owner, typed=True)
        is_stub = owner.unit and owner.unit.is_stub and owner.unit.package
        real = self._resolver.resolve(owner.module, owner.name, typed=False) if is_stub else owner
        if real and real.unit and real.definition and not real.unit.is_stub:
            running = self._own(real, typed=False)
            for name in own.keys() - running.keys():
                own[name] = replace(own[name], is_for_checkers=True)
            for name, made in running.items():
                if own.setdefault(name, made).line != made.line or is_stub:
                    own[name] = with_source(own[name], made)
        return own

    def _own(self, owner: Target, *, typed: bool) -> dict[str, Definition]:
        assert owner.unit and owner.definition
        own: dict[str, Definition] = {}
        for when, made in owner.definition.members:
            if self._resolver.holds(owner.unit, when, typed) is not False:
                own[made.name] = (
                    _renamed(own[made.value], made.name) if _is_alias(made, own) else made
                )
        return own

    def _order(
        self, owner: Target, unread: list[str], done: dict[_Identity, list[Target]]
    ) -> list[Target]:
        assert owner.unit and owner.definition
        key = _identity(owner)
        if key in done or len(done) > _DEEPEST * 5:
            return done.get(key, [])
        done[key] = []
        bases: list[Target] = []
        for name in owner.definition.bases:
            if name.rpartition(".")[2] in _SAYS_NOTHING:
                continue
            found = self._resolver.reference(owner.unit, name, owner.definition.line, typed=True)
            if base := self.class_behind(found):
                bases.append(base)
            else:
                unread.append(name)
        done[key] = [owner, *_merged([*(self._order(b, unread, done) for b in bases), bases])]
        return done[key]


def with_source(typed: Definition, real: Definition) -> Definition:
    """A stub has no docstring, and may leave out parameters or name them otherwise."""
    signatures = typed.signatures
    if real.kind == typed.kind == "function" and _shape(real.signatures[-1]) not in map(
        _shape, signatures
    ):
        last = real.signatures[-1]
        signatures = [*signatures, replace(last, head=f"# At run time:\n{last.head}")]
    return replace(typed, signatures=signatures, doc=typed.doc or real.doc)


def _shape(signature: Signature) -> list[tuple[str, bool]]:
    parameters = signature.parameters or ()
    return [(re.split("[:=]", each)[0], "=" in each) for each in parameters if each != "/"]


def _identity(owner: Target) -> _Identity:
    assert owner.unit and owner.definition
    return owner.unit.facts.file, owner.definition.line


def _merged(orders: list[list[Target]]) -> list[Target]:
    """C3. Where Python would refuse the bases, the leftmost goes first."""
    merged: list[Target] = []
    while orders := [order for order in orders if order]:
        later = {_identity(each) for order in orders for each in order[1:]}
        head = next((o[0] for o in orders if _identity(o[0]) not in later), orders[0][0])
        merged.append(head)
        orders = [[each for each in o if _identity(each) != _identity(head)] for o in orders]
    return merged


def _is_shown(made: Definition) -> bool:
    if made.name.startswith("__") and made.name.endswith("__"):
        return made.name not in _ROUTINE and (
            made.kind == "function" or made.name == "__tablename__"
        )
    return made.name[0] != "_"


def _is_alias(made: Definition, own: dict[str, Definition]) -> bool:
    return made.value in own and own[made.value].kind in ("function", "property")


def _renamed(function: Definition, name: str) -> Definition:
    old, new = f"def {function.name}", f"def {name}"
    signatures = [replace(each, head=each.head.replace(old, new)) for each in function.signatures]
    return replace(function, name=name, signatures=signatures)


def _signatures(made: Definition) -> list[Signature]:
    if made.kind != "class":
        return made.signatures
    shown = [signature for _, m in made.members if _is_shown(m) for signature in _signatures(m)]
    body = signatures_text(shown, notes=False) or "..."
    return [Signature(f"{made.signatures[0].head}:\n{indent(body, '    ')}")]
