"""A class's members, own and inherited, in the order in which Python looks for them."""

from inspect import cleandoc
from textwrap import indent

from ..records import Member, Signature
from ..rendering import signatures_text
from .facts import Definition
from .resolver import Resolver, Target

_DEEPEST = 40
_SAYS_NOTHING = frozenset(
    {"object", "Generic", "Protocol", "ABC", "TypedDict", "NamedTuple", "type", "BaseException"}
)
_ROUTINE = frozenset(
    f"__{name}__"
    for name in (
        *("repr", "str", "hash", "eq", "ne", "reduce", "reduce_ex", "getstate", "setstate", "del"),
        *("copy", "deepcopy", "dir", "sizeof", "getnewargs", "class_getitem", "format"),
        *("setattr", "delattr", "getattribute", "subclasshook"),
    )
)


class Classes:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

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

    def members(self, owner: Target, source: Target | None) -> tuple[list[Member], list[str]]:
        """With the bases that could not be read. `source` has the docstrings that a stub lacks."""
        unread: list[str] = []
        docs = (
            {m.name: m.doc for _, m in source.definition.members}
            if source and source.definition
            else {}
        )
        found: dict[str, Member] = {}
        for each in self._order(owner, unread, {}):
            origin = "" if each is owner else f"{each.module}.{each.name}".removeprefix("builtins.")
            for name, made in self._own(each).items():
                if name in found:
                    found[name].doc = found[name].doc or cleandoc(made.doc)
                elif _is_shown(made):
                    kind = {"function": "method", "variable": "field"}.get(made.kind, made.kind)
                    doc = cleandoc(made.doc or docs.get(name, ""))
                    found[name] = Member(name, kind, _signatures(made), doc, origin)
        return [*found.values()], [*dict.fromkeys(unread)]

    def _own(self, owner: Target) -> dict[str, Definition]:
        assert owner.unit and owner.definition
        own: dict[str, Definition] = {}
        for when, made in owner.definition.members:
            if self._resolver.holds(owner.unit, when, typed=True) is not False:
                own[made.name] = (
                    _renamed(own[made.value], made.name) if _is_alias(made, own) else made
                )
        return own

    def _order(
        self, owner: Target, unread: list[str], done: dict[tuple[str, int], list[Target]]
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


def _identity(owner: Target) -> tuple[str, int]:
    return owner.module, owner.definition.line if owner.definition else 0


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
    signatures = [
        Signature(
            s.head.replace(f"def {function.name}", f"def {name}"), s.parameters, s.returns, s.notes
        )
        for s in function.signatures
    ]
    return Definition(name, function.kind, function.line, signatures, function.doc)


def _signatures(made: Definition) -> list[Signature]:
    if made.kind != "class":
        return made.signatures
    shown = [signature for _, m in made.members if _is_shown(m) for signature in _signatures(m)]
    body = signatures_text(shown, notes=False) or "..."
    return [Signature(f"{made.signatures[0].head}:\n{indent(body, '    ')}")]
