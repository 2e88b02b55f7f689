"""A project's settings are declarations too, and their secret values stay out of the index."""

import re

from ...core.redaction import MASK, Redactor
from ...core.secret_patterns import is_credential_name, is_secret_variable

_STRING = re.compile(r"""("{3}|'{3}|["'])((?:\\.|(?!\1)[^\\])*+)\1""")
_ASSIGNED = re.compile(r"(\w++)(?::[^=]*+)? ?=(?!=)")
_NAMED = re.compile(r"""(\w+)["']? ?[:=,] ?(?:\w*\(|[br]{,2})$""")
_VARIABLE = re.compile(r"[A-Z]+(_[A-Z]+)+")


def conceal(text: str) -> str:
    """For one line, such as `NAME: type = value`. It stays valid Python."""
    if '"' not in text and "'" not in text:
        return text
    assigned = _ASSIGNED.match(text)

    def masked(string: re.Match[str]) -> str:
        quote, value = string.groups()
        named = _NAMED.search(text[max(string.start() - 60, 0) : string.start()])
        names = [named[1]] if named else []
        names += [assigned[1]] if assigned and string.start() >= assigned.end() else []
        is_secret = any(is_credential_name(name) or is_secret_variable(name) for name in names)
        is_a_name = _VARIABLE.fullmatch(value) or value.lower() in map(str.lower, names)
        hidden = MASK if is_secret and value and not is_a_name else Redactor().code(value)
        return f"{quote}{hidden}{quote}"

    return _STRING.sub(masked, text)
