"""The routes that Litestar's middleware is told to leave alone."""

from collections.abc import Callable

from ..evaluation.values import External, Value
from .probe import request
from .probe.names import litestar_option
from .probe.samples import Sample
from .probe.values import UNKNOWN, VAGUE, Varying, apply, as_pattern, is_tuple, plain_truth


def litestar_bypass(option: Callable[[str, Value], Value], key_name: str, key: Value) -> Varying:
    """True for a request that skips it. `option(name, default)` reads its settings."""
    key = option(key_name, key)
    patterns = option("exclude", None) or option("exclude_path_pattern", None) or ()
    methods, scopes = (
        _names(option("exclude_http_methods", ("OPTIONS",))),
        _names(option("scopes", None)),
    )
    regex = patterns if isinstance(patterns, str) else apply("|".join, patterns)
    if UNKNOWN in (key, regex, methods, scopes):
        return VAGUE
    matches = apply(_search, as_pattern(regex), request.PATH) if regex else Varying(lambda _: False)

    def skips(sample: Sample) -> Value:
        kind = "WEBSOCKET" if sample.method == "WS" else "HTTP"
        if sample.method in methods or (scopes and kind not in scopes):
            return True
        opted_out = litestar_option(sample.route, key) if key else None
        return matches.compute(sample) if plain_truth(opted_out) is False else opted_out

    return Varying(skips, matches.hints, matches.reads_path, reads_method=True)


def _search(pattern: Value, path: str) -> bool:
    return bool(pattern.search(path))


def _names(listed: Value) -> Value:
    """`ScopeType.HTTP` and `HttpMethod.GET` are known by their last names."""
    if not is_tuple(listed):
        return () if listed is None else UNKNOWN
    names = [item.last if isinstance(item, External) else item for item in listed]
    return tuple(map(str.upper, names)) if all(type(name) is str for name in names) else UNKNOWN
