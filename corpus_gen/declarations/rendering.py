"""A declaration as text in its own language, within a number of characters."""

import re
from functools import lru_cache

from msgspec.structs import replace

from .records import Declaration, Member, Signature

_INDENT = "    "
_WIDEST = 96
_SHORT_DOC = 400
_MEMBER_DOC = 120
CONSTRUCTORS = ("__init__", "__new__", "constructor")
_HAS_BODY = ("class", "interface", "enum", "namespace")


@lru_cache(maxsize=4096)
def short_doc(doc: str, most: int = _SHORT_DOC) -> str:
    """The first paragraph that says something, which an admonition or a title does not."""
    paragraphs = (text for text in re.split(r"\n\s*\n", doc[:4000]) if text.strip())
    prose = (text for text in paragraphs if not re.match(r"\s*(!!!|\.\. |Usage docs:)", text))
    text = " ".join(next(prose, "").split())
    return text if len(text) <= most else f"{text[:most].rpartition(' ')[0]} …"


def signatures_text(signatures: list[Signature], *, notes: bool) -> str:
    return "\n".join(_signature(signature, notes) for signature in signatures)


def _signature(signature: Signature, with_notes: bool) -> str:
    notes = signature.notes if with_notes else {}
    if signature.parameters is None:
        return "".join(map(_comment, notes.values())) + signature.head
    end = f"){' -> ' * bool(signature.returns)}{signature.returns}: ..."
    text = f"{signature.head}({', '.join(signature.parameters)}{end}"
    if not notes and len(text.rpartition("\n")[2]) <= _WIDEST:
        return text
    lines = [signature.head + "("]
    for parameter in signature.parameters:
        if notes and (note := notes.get(re.split(r"[:=]", parameter)[0].strip("* "))):
            lines += _comment(note).splitlines()
        lines.append(f"{parameter},")
    return f"\n{_INDENT}".join(lines) + f"\n{end}"


def _comment(text: str, mark: str = "#") -> str:
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in text.splitlines())


def declaration_text(found: Declaration, room: int, *, docs: bool) -> tuple[str, list[str]]:
    """The text, and the members that did not fit."""
    head = signatures_text(found.signatures, notes=docs)
    mark = "#" if found.language == "python" else "//"
    if found.kind not in _HAS_BODY:
        return head, [member.name for member in found.members if member.name[0] not in "_("]
    texts, dropped = _fitted(found, room - len(head), mark, docs)
    lines, owner = [""], ""
    for member, text in zip(found.members, texts, strict=True):
        if text and member.inherited_from != owner:
            owner = member.inherited_from
            lines.append(f"\n{_INDENT}{mark} Inherited from {owner}\n")
        lines.append(text)
    if found.unread_bases:
        lines.append(f"{_INDENT}{mark} More may come from {', '.join(found.unread_bases)}\n")
    body = "".join(lines)
    if found.language == "python":
        return f"{head}:\n{body}{'' if any(texts) else f'{_INDENT}...'}".rstrip(), sorted(dropped)
    return f"{head} {{\n{body}}}", sorted(dropped)


def _fitted(found: Declaration, room: int, mark: str, docs: bool) -> tuple[list[str], list[str]]:
    """Each member's text, and the names of those dropped. Overloads go first, then comments."""
    members = [*found.members]
    texts = [_member(member, mark, docs, summary=True) for member in members]
    excess = sum(map(len, texts)) - room
    for at in sorted(range(len(members)), key=lambda at: -len(texts[at])):
        if excess > 0 and len(members[at].signatures) > 2:
            members[at] = _without_overloads(members[at], found.name, mark)
            last = _member(members[at], mark, docs, summary=True)
            excess, texts[at] = excess - len(texts[at]) + len(last), last
    inherited_first = sorted(range(len(members)), key=lambda at: not members[at].inherited_from)
    for at in inherited_first:
        if excess > 0 and members[at].name not in CONSTRUCTORS:
            bare = _member(members[at], mark, False, summary=False)
            excess, texts[at] = excess - len(texts[at]) + len(bare), bare
    dropped: list[str] = []
    for at in sorted(inherited_first, key=lambda at: _worth(members[at], texts[at])):
        if excess > 0:
            excess, texts[at] = excess - len(texts[at]), ""
            dropped.append(members[at].name)
    return texts, dropped


def _without_overloads(member: Member, owner: str, mark: str) -> Member:
    *others, last = member.signatures
    note = Signature(f"{mark} {len(others)} more overloads: ask for {owner}.{member.name}")
    return replace(member, signatures=[note, last])


def _worth(member: Member, text: str) -> tuple[bool, int]:
    return member.name in CONSTRUCTORS, -len(text) * (2 if member.inherited_from else 1)


def _member(member: Member, mark: str, notes: bool, *, summary: bool) -> str:
    comment = _comment(short_doc(member.doc, _MEMBER_DOC), mark) if summary else ""
    text = signatures_text(member.signatures, notes=notes)
    return _INDENT + f"{comment}{text}".replace("\n", f"\n{_INDENT}") + "\n"
