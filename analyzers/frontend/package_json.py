"""What a package.json means, for a project's scripts and for the packages that they import."""

from typing import Any

from ...core.config import table_at

_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


def dependencies_in(manifest: dict[str, Any]) -> set[str]:
    return {name for kind in _DEPENDENCIES for name in table_at(manifest, kind)}


def star_in(pattern: str, source: str) -> str | None:
    """What `*` stands for in a pattern such as `#lib/*`; None where the source does not match."""
    head, star, tail = pattern.partition("*")
    if source == pattern or (star and source.startswith(head) and source.endswith(tail)):
        return source[len(head) : len(source) - len(tail)]
    return None
