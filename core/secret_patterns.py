"""What a secret is called, and what one looks like.

Each pattern either consumes what it scans or can start only at the beginning of a run of its own
characters. That keeps a search linear, whatever the text.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

Span = tuple[int, int]

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CREDENTIAL = re.compile(
    r"(pass(word|wd|phrase|code)s?|secrets?|token|credentials?|apikey|authorization|jwt)_"
    r"|_(pwd|cookie|sessionid|otp|cvv|cvc)_|(_(db|user|smtp|mail|admin|auth)_pass|session_id)_$"
    r"|_(api|access|private|signing|encryption|master|license|account|auth|session)_?keys?_"
)
# A name that says something about a credential, and does not hold one.
_ABOUT = re.compile(
    r"_(types?|kind|url|uri|endpoint|path|file|dir|name|field|header|prefix|id|count|length|size"
    r"|limit|usage|at|on|date|time|ttl|age|lifetime|timeout|expir\w+|seconds|minutes|hours|days"
    r"|algorithms?|alg|issuer|audience|domain|samesite|policy|scopes?|status|error|required"
    r"|enabled|location|hint)_$|_(page|next|continuation|sync)_token_$|^_(has|is)_|_allow_cred"
)
_SECRET_VARIABLE = re.compile(r"_(key|pass|pw|salt|pepper|dsn|pat|auth|pin|webhook(_url)?)_$")
_NOT_A_VALUE = re.compile(
    r"(?i)true|false|none|null|undefined|str|bytes|int|bool|string|secretstr|\*+|\.\.\.|\[redacted\]?"
)

_SHAPES = re.compile(
    r"""
    -----BEGIN\ [A-Z\ ]{0,24}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?s:.*?)(?:-----END\ [A-Z\ ]{0,40}-----|\Z)
    | (?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))(?:
        eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]{8,}+){0,3}
        | (?:AKIA|ASIA)[A-Z0-9]{16}\b
        | (?:gh[pousr]_|npm_|hf_|gsk_|whsec_|shp(?:at|ss|ca)_|do[opr]_v1_)[A-Za-z0-9+/]{24,}
        | [sr]k_(?:live|test)_[A-Za-z0-9]{10,}
        | (?:github_pat_|glpat-|pypi-AgE|GOCSPX-|sb_secret_|ya29\.)[\w-]{20,}
        | (?:xox[abeprs]|xapp)-\d[\w-]{10,}
        | sk-(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}
        | AIza[\w-]{35}
        | SG\.[\w-]{16,}+\.[\w-]{16,}
        | \$(?:2[aby]\$\d\d|argon2(?:id|i|d))\$[\w./+=,$]{20,}
        | (?:pbkdf2[_:]sha\d{1,3}|scrypt)[$:]\d[\w./+=:$]{20,}
    )
    | hooks\.slack\.com/services/(?P<hook>[\w/]{20,})
    | ://[^\s:/?\#"'<>]*+:(?P<password>[^\s/"<>]+|[^\s/@"<>\d][^\s@"<>:]*+)@
    | \b[Bb]earer\ (?P<bearer>(?=[\w.~+/-]{0,40}[\d_A-Z])[\w.~+/-]{12,}=*)
    """,
    re.VERBOSE | re.ASCII,
)
# As SQLAlchemy writes them in an error or with `echo`, and Postgres for a row that it refuses.
_SQL_VALUES = re.compile(
    r"\[parameters: (.*[^\]\n])|Failing row contains (.+)"
    r"|\[(?:generated in|cached since|no key|raw sql|insertmanyvalues)[^\]\n]{0,80}\] ([(\[{].+)"
)
# name=, "name": and the ('name', of a list of headers.
_NAME = re.compile(
    r"""(?<![\w-])([\w-]++)(?:\\?["']\]?)?\ ?(?::\ {0,4}|=(?!=)\ ?)"""
    r"""|\(b?["']([\w-]++)["'],\ (?=b?["'])""",
    re.ASCII,
)
_QUOTED = re.compile(
    r"""b?(?:"((?:[^"\\\n]|\\.)*+)|'((?:[^'\\\n]|\\.)*+)|\\"((?:[^\\\n]|\\[^"])*+))"""
)
_BARE = re.compile(r"""((?:(?:Bearer|Basic|Token)\ )?[^\s&"'<>,;]++)""")
_REST_OF_LINE = re.compile(r"([^\r\n]++)")
_CODE = re.compile(r"[A-Za-z_.]*+[(\[{]|await |(self|request|settings)\.")


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """For a field, column or header: `password` and `X-Api-Key` are, `token_type` is not."""
    words = _words(name)
    return words == "_session_id_" or bool(_CREDENTIAL.search(words) and not _ABOUT.search(words))


def is_secret_variable(name: str) -> bool:
    """Among environment variables a bare `_KEY` is one too, and `PWD` is a folder."""
    return name != "PWD" and bool(is_credential_name(name) or _SECRET_VARIABLE.search(_words(name)))


def shapes_in(text: str) -> Iterator[Span]:
    """Secrets that can be told by themselves, and SQL values, among which one has no name."""
    matches = (found for shape in (_SHAPES, _SQL_VALUES) for found in shape.finditer(text))
    return (found.span(found.lastindex or 0) for found in matches)


def named_values_in(text: str) -> Iterator[Span]:
    """What stands after a credential's name, in a log line, a query, JSON, a repr or a header."""
    at = 0
    while found := _NAME.search(text, at):
        at, name = found.end(), (found[1] or found[2])[-80:]
        if not is_credential_name(name):
            continue
        is_header = name.lower().endswith(("cookie", "authorization")) and ":" in found[0]
        quoted = _QUOTED.match(text, at)
        if not quoted and _CODE.match(text, at, at + 80):
            continue
        if value := quoted or (_REST_OF_LINE if is_header else _BARE).match(text, at):
            content = value[value.lastindex or 0]
            at = value.end()
            if content and not _NOT_A_VALUE.fullmatch(content.rstrip(")}:")):
                yield value.span(value.lastindex or 0)


def _words(name: str) -> str:
    return f"_{'_'.join(_WORDS.findall(name[-80:])).lower()}_"
