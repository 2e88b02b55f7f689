"""Which values of a request are credentials: by their names, or else by what the gate does."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ...auth import REFUSAL_NAME, SIGN_IN_PAGE
from ...python import nodes as n
from ...python.text import last_name
from ...python.walk import walk
from .values import Part

_AUTH = r"auth(?!or(?!i[sz]))"
_CREDENTIAL = rf"{_AUTH}|token|api.?key|secret|signature|session|jwt|credential|password"
_IDENTITY = rf"user(?!.?agent)|{_AUTH}|token|principal|account|claims|identity|log(ged.?)?in"
IDENTITY = re.compile(_IDENTITY, re.I)
_USUAL = {
    Part.HEADERS: re.compile(rf"{_CREDENTIAL}|remote.user|(access|admin|app|private).key", re.I),
    Part.COOKIES: re.compile(rf"{_CREDENTIAL}|^sid$", re.I),
    Part.QUERY: re.compile(r"^((api|access|auth|secret).?(key|token)|token|jwt)$", re.I),
    Part.SESSION: re.compile(rf"{_IDENTITY}|^uid$|admin|email|^roles?$|^(member|staff)_?id$", re.I),
}
_LIKELY = re.compile(
    r"(^|[-_])(key|pass(word|code|phrase)?|pin|secret|token|sig|hmac|ticket)$", re.I
)
_HINT = re.compile(r"(^|[-_])(access|remember|partner|client)$", re.I)
_FOR_ANYONE = re.compile(r"idempoten|captcha|turnstile", re.I)
# What any client sends, or is told how to.
_ORDINARY = re.compile(
    r"^(http_)?(accept|content|host|origin|referr?er|connection|upgrade|range|date|(if|sec|cf)[-_])"
    r"|^(remote|server|request|path|script|query|wsgi)[-_.]|agent|forwarded|(^|[-_])ip$|requested"
    r"|version|lang|locale|country|region|consent|tenant|request.?id|correlation|page|sort",
    re.I,
)
_SECRET = re.compile(r"(?!keys$).*(key|secret|token|passw|digest)", re.I)
_STATUS = re.compile(r"HTTP_([45]\d\d)_\w+")
_CHALLENGE = re.compile(r"Unauth|Not_?Auth|Auth\w*(Error|Failed|Exception)|_to_login", re.I)


class Field(NamedTuple):
    part: Part
    name: str


class Answer(Enum):
    """How a gate turns a caller away."""

    CHALLENGE = auto()  # 401, or off to sign in
    DENIAL = auto()  # 403
    OTHER = auto()


def is_usual(field: Field) -> bool:
    usual = _USUAL.get(field.part)
    return bool(usual and usual.search(field.name)) and not _FOR_ANYONE.search(field.name)


def is_possible(field: Field) -> bool:
    is_ordinary = _ORDINARY.search(field.name) or _FOR_ANYONE.search(field.name)
    return field.part in _USUAL and not is_ordinary


def is_hinted(field: Field) -> bool:
    return bool(_LIKELY.search(field.name) or _HINT.search(field.name))


def suspects(fields: set[Field], reads_usual: bool) -> frozenset[Field]:
    """Beside a credential, another value is more often a switch or the name of a record."""
    likely = frozenset(
        field
        for field in fields
        if _LIKELY.search(field.name) and not (reads_usual and field.part is Part.QUERY)
    )
    return likely or frozenset(fields if len(fields) == 1 and not reads_usual else ())


def names_secret(test: n.Expr) -> bool:
    return any(_SECRET.match(word) for word in _words(test) if isinstance(word, str))


def answer_in(statement: n.Stmt) -> Answer | None:
    words = _words(statement)
    texts = [word for word in words if isinstance(word, str)]
    codes = [word for word in words if type(word) is int and 400 <= word < 600]
    codes += [int(status[1]) for text in texts if (status := _STATUS.fullmatch(text))]
    if codes:
        return {401: Answer.CHALLENGE, 403: Answer.DENIAL}.get(codes[0], Answer.OTHER)
    names = [text for text in texts if text.isidentifier()]
    redirects = any("redirect" in name.lower() for name in names)
    if any(map(_CHALLENGE.search, names)) or (redirects and any(map(SIGN_IN_PAGE.search, texts))):
        return Answer.CHALLENGE
    if any(map(REFUSAL_NAME.fullmatch, names)):
        return Answer.DENIAL
    raises_anew = type(statement) is n.Raise and any(name[0].isupper() for name in names)
    return Answer.OTHER if redirects or raises_anew else None


def _words(root: n.Stmt | n.Expr) -> list[object]:
    return [
        node.value if isinstance(node, n.Const) else last_name(node)
        for node in walk([root])
        if isinstance(node, n.Const | n.Name | n.Attr)
    ]
