import ast

from ...core.diagnostics import Edit, Place
from .arguments import add_arguments, is_spread
from .source import Source, last_name, require, sole

_MOST_BEFORE_A_FLAG = 6  # key, value, max_age, expires, path, domain


def edits(source: Source, place: Place, flags: tuple[str, ...]) -> list[Edit]:
    calls = source.nodes_at(place, ast.Call)
    call = sole([call for call in calls if "cookie" in last_name(call).lower()] or calls)
    require(not is_spread(call) and len(call.args) <= _MOST_BEFORE_A_FLAG)
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    flipped = [source.replace(given[flag], "True") for flag in flags if flag in given]
    return flipped + add_arguments(source, call, [f"{f}=True" for f in flags if f not in given])
