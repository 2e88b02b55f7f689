"""From a name as someone writes it to a bounded answer."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from textwrap import shorten
from typing import NamedTuple

from msgspec.structs import replace

from ...core.environment import normalised
from ...core.errors import NifraError
from .records import Declaration, Found, Match, Member, Source
from .rendering import CONSTRUCTORS, declaration_text, short_doc, signatures_text

ROOM = 16_000
CANDIDATES = 20
_LONGEST_NAME = 300
_CANDIDATE_ROOM = 1_200
_CANDIDATE_DOC = 160
_LEAST_ROOM = 400
_SUGGESTIONS = 8
_NAMED_MEMBERS = 1_500
_IMPORT = re.compile(r"from\s+(\S+)\s+import\s+(\S+)")

_IN_FILE = re.compile(r"(?:src/)?([\w/]+?)(?:/__init__)?\.py::?(.+)")


class _Hit(NamedTuple):
    found: Declaration
    member: Member | None = None


def look_up(
    source: Source,
    name: str,
    *,
    package: str = "",
    docs: bool = False,
    offset: int = 0,
    limit: int = CANDIDATES,
    room: int = ROOM,
) -> Found:
    """`name` is `module.Name`, `module.Class.member`, or either without the module."""
    name = _dotted(name.strip()) if len(name) <= 2 * _LONGEST_NAME else ""
    if not name or len(name) > _LONGEST_NAME or not name.isprintable():
        raise NifraError(
            f"A name has 1 to {_LONGEST_NAME} printable characters.",
            "Ask for one such as fastapi.Request, Request or Request.json.",
        )
    hits = [hit for hit in _hits(source, name) if _is_from(hit.found, package)]
    if not hits:
        notes = source.notes()  # before the search for suggestions adds its own
        return Found([], 0, _suggestions(source, name, package), notes)
    shown = hits[offset : offset + limit]
    # Several names for one definition are no choice to make, so the first is shown whole.
    is_one = len({(hit.found.file, hit.found.line) for hit in hits}) == 1
    share = max(_LEAST_ROOM, min(_CANDIDATE_ROOM, room // 2 // max(len(shown), 1)))
    matches = [
        _match(hit, room, docs) if is_one and hit is shown[0] else _candidate(hit, share)
        for hit in shown
    ]
    return Found(matches, len(hits), notes=source.notes())


def _dotted(name: str) -> str:
    """From an import statement, a call, a decorator or `shop/main.py:Order`."""
    name = _IMPORT.sub(r"\1.\2", name).removesuffix("()")
    if in_file := _IN_FILE.fullmatch(name):
        name = f"{in_file[1].replace('/', '.')}.{in_file[2]}"
    is_npm_scope = "/" in name
    return (name if is_npm_scope else name.removeprefix("@")).replace(":", ".").strip(".")


def _is_from(found: Declaration, package: str) -> bool:
    names = (found.package, re.split(r"[./]", found.path)[0], found.modules[0])
    return not package or normalised(package) in map(normalised, names)


def _hits(source: Source, name: str) -> list[_Hit]:
    module, _, last = name.rpartition(".")
    if direct := _declarations(source, module, last):
        return [*map(_Hit, direct)]
    if whole := module and source.at("", name):  # an npm package with a dot in its name
        return [*map(_Hit, whole)]
    outer, _, owner = module.rpartition(".")
    owners = _declarations(source, outer, owner, members=True) if module else []
    members = [_Hit(o, member) for o in owners for member in o.members if member.name == last]
    # A module by its last name, as code that has imported it writes: `op.add_column`.
    inner = (o.path for o in owners if o.kind == "module" and o.path != module)
    return members + [_Hit(found) for path in inner for found in source.at(path, last)]


def _declarations(
    source: Source, module: str, name: str, *, members: bool = False
) -> list[Declaration]:
    found = source.at(module, name)
    if module or (members and any(each.kind == "module" for each in found)):
        return found
    others = [each for each in source.anywhere(name) if each not in found]
    # Many a module is named after what it defines.
    defined = [each for each in others if members or each.kind != "module"]
    return found + defined or others


def _match(hit: _Hit, room: int, docs: bool) -> Match:
    found, member = hit
    doc = (member or found).doc
    doc = doc if docs else short_doc(doc)
    left_out: list[str] = []
    if len(doc) > room // 2:
        doc = doc[: room // 2]
        left_out.append("The end of the docstring.")
    room -= len(doc)
    if member:
        text, dropped = signatures_text(member.signatures, notes=docs), []
    else:
        text, dropped = declaration_text(found, room, docs=docs)
    if docs and (len(text) > room or {*CONSTRUCTORS} & {*dropped}):
        plain = _match(hit, room, docs=False)
        note = f"{plain.left_out} The parameters' documentation, which is too long."
        return replace(plain, doc=doc, left_out=note.strip())
    if dropped:
        names = shorten(", ".join(dropped), _NAMED_MEMBERS, placeholder=" …")
        left_out.append(f"{len(dropped)} members; ask for {found.path}.NAME: {names}.")
    if len(text) > room + _LEAST_ROOM:
        left_out.append(f"The last {len(text) - room} characters; see {found.file}.")
        text = text[:room]
    suffix = f".{member.name}" if member else ""
    return Match(
        name=found.name + suffix,
        statement=found.statement.replace("{module}", found.modules[0]),
        kind=(member or found).kind,
        declaration=text,
        package=found.package,
        version=found.version,
        path=found.path + suffix,
        doc=doc,
        file=found.file,
        line=0 if member else found.line,
        defined_in=found.defined_in,
        also_from=found.modules[1:4],
        left_out=" ".join(left_out),
    )


def _candidate(hit: _Hit, room: int) -> Match:
    """Enough to choose by: of a class only its constructor, or else its own fields."""
    own = [member for member in hit.found.members if not member.inherited_from]
    kept = [m for m in own if m.name in CONSTRUCTORS] or [m for m in own if m.kind == "field"]
    is_whole = hit.member or len(kept) == len(hit.found.members)
    brief = replace(hit.found, members=kept, doc=short_doc(hit.found.doc, _CANDIDATE_DOC))
    match = _match(_Hit(brief, hit.member), room, docs=False)
    if match.left_out or not is_whole:
        match.left_out = f"Shortened. Ask for {match.path}."
    return match


def _suggestions(source: Source, name: str, package: str) -> list[str]:
    found: dict[str, None] = {}
    for path in _similar(source, name, package):
        found[path] = None
        if len(found) == _SUGGESTIONS:
            break
    return [*found]


def _similar(source: Source, name: str, package: str) -> Iterator[str]:
    """Near where it was looked for; else the same name in another place, or a name like it."""
    module, _, last = name.rpartition(".")
    outer, _, owner = module.rpartition(".")
    owners = _declarations(source, outer, owner, members=True) if module else []
    classes = [found for found in owners if found.kind != "module"]
    for found in classes:
        yield from (f"{found.path}.{n}" for n in _close(last, [m.name for m in found.members]))
    if classes:
        return
    nearby = _close(last, source.names(module)) if module else []
    same = source.anywhere(last)
    top = re.split(r"[./]", module)[0]
    yield from (found.path for found in same if top and _is_from(found, top))
    yield from (f"{module}.{similar}" for similar in nearby)
    yield from (found.path for found in same[:3])
    for similar in () if same or module else _close(last, source.names("")):
        yield from [f.path for f in source.anywhere(similar) if _is_from(f, package)][:3]


def _close(name: str, names: list[str]) -> list[str]:
    def unlike(other: str) -> tuple[bool, bool, str]:
        return other.isupper() != name.isupper(), other[0].isupper() != name[:1].isupper(), other

    wanted = name.lower()
    letters = {*wanted}
    by_lower: dict[str, list[str]] = {}
    for other in names:  # difflib is slow, so it sees only those that have a chance
        if abs(len(other) - len(name)) <= 2 + len(name) // 2 and other != name:
            lower = other.lower()
            if other and len(letters.difference(lower)) <= 2:
                by_lower.setdefault(lower, []).append(other)
    close = get_close_matches(wanted, by_lower, n=4, cutoff=0.75)
    return [other for lower in close for other in sorted(by_lower[lower], key=unlike)]
