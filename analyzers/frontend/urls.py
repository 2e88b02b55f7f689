"""URLs as text, in which a control character stands for each part that only run time knows."""

import re

PARAMETER = "\x01"  # fills a parameter of the route, as `{id}` does in a typed client's path
SEGMENT = "\x02"  # any one segment
UNNAMED = "\x03"  # one segment; at the end of a URL, perhaps several
ANYTHING = "\x04"
HOLE = re.compile("[\x01-\x04]")

_PATH_NAME = re.compile(
    r"(?i)path|ur[li]|endpoint|route|rest$|suffix|prefix|base|root|href|resource|query|params|^qs$"
)
_SEGMENT_NAME = re.compile(r"(?i)(id|pk|slug|number|index|token|code|username)$")


def hole_for(name: str) -> str:
    if _SEGMENT_NAME.search(name):
        return SEGMENT
    return ANYTHING if _PATH_NAME.search(name) else UNNAMED


def path_of(url: str) -> str:
    return re.split(r"[?#]", url, maxsplit=1)[0]


def is_root_relative(url: str) -> bool:
    return url.startswith("/") and not url.startswith("//")
