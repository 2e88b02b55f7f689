"""Libraries that the child imports once, so that each fresh start imports only the project."""

from collections.abc import Iterable

from ...analyzers.analysis import Analysis

# None of these reads settings on import, which an executor may be about to choose.
_OF_FRAMEWORKS = {
    "fastapi": ["fastapi.security", "pydantic.v1", "anyio._backends._asyncio"],
    "starlette": ["starlette.applications"],
    "litestar": ["litestar", "litestar.openapi"],
    "flask": ["flask"],
    "django": ["django.db.models", "django.urls", "django.forms", "django.core.management"],
}
_ORM = ["sqlalchemy.orm", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"]
_WHERE_MENTIONED = {
    "sqlalchemy": _ORM,
    "sqlmodel": [*_ORM, "sqlmodel"],
    **{
        name: [name]
        for name in ("psycopg", "asyncpg", "httpx", "jinja2", "jwt", "pydantic_settings")
    },
}


def inert_modules(analysis: Analysis, frameworks: Iterable[str]) -> list[str]:
    modules = [module for name in sorted(frameworks) for module in _OF_FRAMEWORKS.get(name, ())]
    for name, wanted in _WHERE_MENTIONED.items():
        modules += wanted * bool(analysis.codebase.mentioning(name.encode()))
    # The project's own module of such a name must be imported afresh.
    own = {part for path in analysis.codebase.facts for part in path.removesuffix(".py").split("/")}
    return [module for module in dict.fromkeys(modules) if module.partition(".")[0] not in own]
