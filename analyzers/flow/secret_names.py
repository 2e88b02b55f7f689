"""Which names are those of secrets: of variables, fields, keys, headers and cookies."""

import re
from functools import lru_cache

from .values import DIGEST, SECRET, UNKNOWN_PART

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_STANDS_IN = re.compile(
    r"[\W_]*((redacted|hidden|masked|filtered|xxx+)[\W_]*)?|urn:.*|/[a-z/_-]+", re.I
)
_GETTER = re.compile(r"_?(get|load|read|fetch)_(\w+)")
_SECRETS = frozenset(
    {"password", "passwd", "passphrase", "secret", "token", "apikey", "jwt", "authorization"}
)
_SECRET_KEYS = frozenset(
    {"api", "secret", "private", "signing", "encryption", "master", "admin", "auth", "license"}
)
_DIGESTS = frozenset({"signature", "digest", "hmac", "sig"})
_OF_A_SECRET = frozenset({"expected", "hmac", "mac", "token", "password", "key", "secret", "auth"})
_TRANSPARENT_ENDS = frozenset({"value", "str", "string", "bytes", "plain", "plaintext", "header"})
_ABOUT_A_SECRET = frozenset(
    {"has", "is", "use", "uses", "with", "without", "no", "num", "max", "min", "show", "hide"}
    | {"require", "requires", "needs", "allow", "enable", "masked", "redacted", "truncated"}
    | {"missing", "should", "can", "include", "per", "by", "for", "encrypted", "obfuscated"}
)
_ACTIONS = frozenset({"change", "create", "delete", "forgot", "revoke", "update"})
_OTHER_TOKENS = frozenset(
    {"page", "next", "continuation", "pagination", "cursor", "sync", "cancel", "cancellation"}
    | {"idempotency", "context", "ctx", "eos", "bos", "pad", "stop", "first", "last", "prev"}
    | {
        "lease",
        "reservation",
        "lock",
        "resume",
        "progress",
        "version",
        "search",
        "device",
        "push",
        "var",
    }
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=65536)
def marks_of_name(name: str) -> int:
    """The last word decides: `reset_token` is a secret, and `token_url` is not."""
    words = words_of(name) if len(name) < 60 and " " not in name else []
    while len(words) > 1 and words[-1] in _TRANSPARENT_ENDS:
        words.pop()
    if not words or not _ABOUT_A_SECRET.isdisjoint(words[:-1]):
        return 0
    *first, last = words
    if first and first[0] in _ACTIONS:
        return 0
    if last == "hash":
        return DIGEST if marks_of_name("_".join(first)) else 0
    if last in _DIGESTS:  # a bare digest is most often of a file, or a cache's key
        return DIGEST if last != "digest" or not _OF_A_SECRET.isdisjoint(first) else 0
    if last == "token" and first and first[-1] in _OTHER_TOKENS:
        return 0
    is_key = last == "key" and first and (first[-1] in _SECRET_KEYS or "secret" in first)
    if last in _SECRETS or is_key:
        return DIGEST if {"hashed", "csrf", "xsrf"} & {*first} else SECRET
    return 0


def is_a_label(text: str, name: str) -> bool:
    """Whether a constant under a secret's name only names or hides one: `PASSWORD = "password"`."""
    words, own = words_of(text), words_of(name)
    if len(text) < 100 and _STANDS_IN.fullmatch(text) and UNKNOWN_PART not in text:
        return True
    if "-" in text:
        return words[:1] == ["x"] and words[-1] in own
    is_kind_of_token = own[-1] == "token" and words == own[-2:-1]
    return own[-1] in words or "".join(words) == "".join(own) or is_kind_of_token


def is_list_of_secrets(name: str) -> bool:
    """`API_KEYS`. Bare `tokens` are as often a lexer's."""
    return name[-1:] in ("s", "S") and "_" in name and marks_of_name(name[:-1]) == SECRET


def is_getter_of_secret(name: str) -> bool:
    found = _GETTER.fullmatch(name)
    return bool(found and marks_of_name(found[2]) == SECRET)


def is_session_cookie(name: str) -> bool:
    """Whether a cookie of this name signs its holder in."""
    words = words_of(name)
    if not words or any("csrf" in word or "xsrf" in word for word in words):
        return False
    if words[-1] in ("id", "key", "cookie", "name") and len(words) > 1:
        return is_session_cookie("_".join(words[:-1])) or marks_of_name(name) == SECRET
    ends = ("session", "sessionid", "sessid", "sess", "auth", "refresh", "access", "bearer")
    return words[-1].endswith(ends) or words[-1] == "sid" or marks_of_name(name) == SECRET
