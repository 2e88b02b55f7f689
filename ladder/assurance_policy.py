"""The rules under `[assurance]`: whether they make sense, and which of them owns a request."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..analyzers.contracts.model import shape_of
from ..analyzers.effects import EFFECTS
from ..analyzers.evidence import KINDS
from ..core.config import AssuranceRule, Config
from ..core.errors import NifraError
from ..core.suggest import did_you_mean

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "WS")
_STAR = re.compile(r"(?<!\\)\*")


class Request(NamedTuple):
    """What a rule can match of a route, for one of its methods."""

    method: str
    path: str
    tags: Collection[str] = ()
    effects: Collection[str] = ()
    may_do_more: bool = False  # it makes a call that could not be followed


def check_policy(config: Config) -> None:
    """A misspelt name would match nothing or forbid nothing, and so let a route pass."""
    kinds = [*KINDS, *config.assurance.evidence]
    for rule in config.assurance.rules:
        _check_names(rule, "effect", rule.effects, [*EFFECTS, *config.capabilities.effects])
        _check_names(rule, "evidence", (*rule.require, *rule.forbid), kinds)
        _check_names(rule, "method", map(str.upper, rule.methods), METHODS)
        if both := sorted({*rule.require} & {*rule.forbid}):
            raise _fault(rule, f"both requires and forbids `{both[0]}`", "Keep one of the two.")
        for glob in rule.paths:
            if not glob.startswith(("/", "*")):
                raise _fault(rule, f"has the path `{glob}`", f"Start it with a slash: `/{glob}`.")


def _check_names(
    rule: AssuranceRule, noun: str, names: Iterable[str], known: Collection[str]
) -> None:
    for name in names:
        if name not in known:
            remedy = f"{did_you_mean(name, known)}Known: {', '.join(sorted({*known}))}."
            raise _fault(rule, f"names the unknown {noun} `{name}`", remedy)


def _fault(rule: AssuranceRule, what: str, remedy: str) -> NifraError:
    return NifraError(f"The assurance rule `{rule.name}` {what}.", remedy)


class Policy:
    def __init__(self, rules: Iterable[AssuranceRule]) -> None:
        self._rules = [(rule, _Globs(rule.paths)) for rule in rules]

    def owners(self, request: Request) -> list[AssuranceRule | None]:
        """The first rule all of whose selectors match, or None; after those that may match."""
        segments, possible = segments_of(request.path), list[AssuranceRule | None]()
        for rule, globs in self._rules:
            if (
                (not rule.methods or request.method in map(str.upper, rule.methods))
                and (not rule.tags or any(tag in request.tags for tag in rule.tags))
                and (not rule.paths or globs.match(segments))
            ):
                if not rule.effects or any(name in request.effects for name in rule.effects):
                    return [*possible, rule]
                possible += [rule] * request.may_do_more
        return [*possible, None]


def literal_glob(path: str) -> str:
    return path.replace("*", r"\*")


def segments_of(path: str) -> tuple[str, ...]:
    """A parameter's name is the handler's own affair."""
    return tuple(shape_of(path).split("/"))


class _Globs:
    def __init__(self, globs: Iterable[str]) -> None:
        self._exact = {
            segments_of(glob.replace(r"\*", "*")) for glob in globs if not _STAR.search(glob)
        }
        self._wild = [segments_of(glob) for glob in globs if _STAR.search(glob)]

    def match(self, segments: tuple[str, ...]) -> bool:
        return segments in self._exact or any(_matches(glob, segments) for glob in self._wild)


def _matches(glob: tuple[str, ...], segments: tuple[str, ...]) -> bool:
    """`**` is any number of whole segments, and `*` any text within one."""
    reached = {0}
    for part in glob:
        if part == "**":
            reached = {*range(min(reached), len(segments) + 1)}
        else:
            ahead = (at for at in reached if at < len(segments))
            reached = {at + 1 for at in ahead if _matches_segment(part, segments[at])}
        if not reached:
            return False
    return len(segments) in reached


def _matches_segment(glob: str, text: str) -> bool:
    first, *others = (piece.replace(r"\*", "*") for piece in _STAR.split(glob))
    if not others or not text.startswith(first):
        return not others and text == first
    at = len(first)
    for piece in others[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(others[-1])
