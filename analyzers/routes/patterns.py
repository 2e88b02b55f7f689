"""URL patterns in one form, from each framework's own syntax."""

import re
from collections.abc import Mapping
from typing import NamedTuple

SEGMENT = "[^/]+"
ANYTHING = ".*"
LONGEST_PATTERN = 2000  # a longer one is listed, but not taken apart


class Part(NamedTuple):
    """Literal text, a parameter (`name` is not None), or text that is matched but not shown."""

    text: str
    regex: str
    name: str | None = None

    @property
    def is_number(self) -> bool:
        return self.regex.endswith("[0-9]+")


Pattern = tuple[Part, ...]
REST_OF_PATH = Part("{path}", ANYTHING, "")


def literal(text: str) -> Pattern:
    return (Part(text, re.escape(text)),) if text else ()


def parameter(name: str, regex: str) -> Part:
    return Part(f"{{{name or 'arg'}}}", regex, name)


def text_of(pattern: Pattern) -> str:
    return "".join([part.text for part in pattern])


def regex_of(pattern: Pattern) -> str:
    return "".join([f"(?:{p.regex})" if p.name is not None else p.regex for p in pattern])


def parse_with(placeholder: re.Pattern[str], converters: Mapping[str, str], path: str) -> Pattern:
    """`placeholder` has the groups `name` and `converter`. An unknown converter matches by name."""
    if len(path) > LONGEST_PATTERN:
        return literal(path)
    parts: list[Part] = []
    end = 0
    for match in placeholder.finditer(path):
        converter = (match["converter"] or "").strip()
        regex = converters.get(converter, f"(?#{re.sub(r'[()]', ' ', converter)}){SEGMENT}")
        parts += (*literal(path[end : match.start()]), parameter(match["name"], regex))
        end = match.end()
    return (*parts, *literal(path[end:]))


def without_trailing_slash(pattern: Pattern) -> Pattern:
    if pattern and pattern[-1].name is None and pattern[-1].text.endswith("/"):
        return without_trailing_slash(pattern[:-1] + literal(pattern[-1].text.rstrip("/")))
    return pattern


def joined_by_slash(prefix: Pattern, path: Pattern) -> Pattern:
    """With exactly one slash between the two."""
    if not path:
        return prefix
    if path[0].name is None:
        path = literal(path[0].text.lstrip("/")) + path[1:]
    return without_trailing_slash(prefix) + literal("/") + path


_ATOM = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", re.S)
_QUANTIFIER = re.compile(r"(?:[*+?]|\{\d*,?\d*\})[?+]?")
_GROUP_START = re.compile(r"\((?:\?P<(?P<name>\w+)>|(?P<special>\?(?::|<?[=!]|[a-z]+(?=\)))))?")


def parse_regex(regex: str) -> Pattern:
    """A regular expression as a path: each group or character class becomes a parameter."""
    if len(regex) > LONGEST_PATTERN:
        return (parameter("", regex),)
    parts: list[Part] = []
    at = 0
    while at < len(regex):
        group = _GROUP_START.match(regex, at)
        end = _group_end(regex, at) if group else _atom_end(regex, at)
        quantifier = _QUANTIFIER.match(regex, end)
        atom, repeat = regex[at:end], quantifier[0] if quantifier else ""
        if group:
            parts += _group(group, regex[group.end() : end - 1], repeat)
        elif atom == "|":
            return (parameter("", regex.strip("^$")),)
        elif atom not in ("^", "$", r"\Z", r"\A"):
            is_class = atom[0] == "[" or atom in (r"\d", r"\w", r"\S") or (atom == "." and repeat)
            shown = Part(atom[-1], (atom if atom == "." else re.escape(atom[-1])) + repeat)
            parts.append(parameter("", atom + repeat) if is_class else shown)
        at = end + len(repeat)
    return tuple(parts)


def _group(start: re.Match[str], inner: str, repeat: str) -> Pattern:
    anonymous = re.sub(r"\(\?P<\w+>", "(?:", inner)
    whole = f"(?:{anonymous}){repeat}" if repeat else anonymous
    special = start["special"]
    if special and special != "?:":
        return (Part("", f"({special}{anonymous})" if inner else ""),)
    if start["name"] or not (special or "(?P<" in inner):
        return (parameter(start["name"] or "", whole),)
    if repeat in ("?", "*"):
        return (Part("", whole),)
    return (parameter("", whole),) if repeat else parse_regex(inner)


def _atom_end(regex: str, at: int) -> int:
    match = _ATOM.match(regex, at)
    return match.end() if match else len(regex)


def _group_end(regex: str, at: int) -> int:
    depth = 0
    for atom in _ATOM.finditer(regex, at):
        depth += {"(": 1, ")": -1}.get(atom[0], 0)
        if depth == 0:
            return atom.end()
    return len(regex)
