from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...core.suggest import first_few
from .. import Evidence, Finding, Level, Place, Project, rule

if TYPE_CHECKING:
    from ...analyzers.drift import Drift
    from ...fixes.codemod import Codemod

_MOST_SHOWN = 10


@rule("NF-C006", "manifest-drift", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A committed openapi.json, openapi.yaml or nifra manifest lists other routes than the code.

    Clients that are generated from it call routes that are gone, and lack the new ones. Methods and
    paths are compared, not schemas. Hidden, conditional and websocket routes need not be listed.
    Paths under an unresolved prefix, and documents that describe another service, are left alone.

    In an OpenAPI document, `nifra fix --unsafe` removes stale operations and renames a moved path.
    A new route needs the running app, so the finding says how to regenerate the file.

    ## Wrong
    ```python title="app.py"
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/orders")
    def orders(): ...
    ```
    ```yaml title="openapi.yaml"
    openapi: 3.1.0
    paths:  # expect: NF-C006
      /orders:
        get: {}
        delete: {}
    ```

    ## Right
    ```yaml title="openapi.yaml"
    openapi: 3.1.0
    paths:
      /orders:
        get: {}
    ```
    """
    from ...analyzers.openapi_files import NAMES

    if not project.model.snapshot.ending_in(*NAMES):
        return
    from ...analyzers.drift import drifts

    for drift in drifts(project.model):
        lines = drift.file.lines()
        at = Place(drift.file.path, _line_of("paths" if drift.owner else "routes", lines))
        stale = [f"{method} {path}" for method, path in drift.stale]
        missing = [route.label for route in drift.missing]
        parts = [f"lists {first_few(stale)}, which the code does not serve"] if stale else []
        parts += [f"lacks {first_few(missing)}"] if missing else []
        evidence = [
            Evidence(f"{method} {path} is not served", at.file, _line_of(path, lines))
            for method, path in drift.stale[:_MOST_SHOWN]
        ] + [
            Evidence.at(route.registration, f"{route.label} is not listed")
            for route in drift.missing[:_MOST_SHOWN]
        ]
        message = f"This file {', and '.join(parts)}"
        yield Finding(at, message, _remedy(drift), evidence, codemod=_codemod(drift))


def _line_of(key: str, lines: list[str]) -> int:
    pattern = re.compile(rf"""(^\s*|["']){re.escape(key)}(["']|\s*:)""")
    return next((n for n, line in enumerate(lines, 1) if key in line and pattern.search(line)), 1)


def _remedy(drift: Drift) -> str:
    path, route = drift.file.path, drift.owner
    if route is None:
        return "Review the change with `nifra manifest diff`, then run `nifra manifest emit`."
    module, _, name = route.app.name.partition(":")
    framework, is_root = route.entry.framework.name, sum(r.is_app for r in route.routers) < 2
    if framework == "fastapi" and name and is_root:
        factory = route.app.router.factory
        app = f"{name}()" if factory and factory.name.endswith(f".{name}") else name
        dump = "json.dumps({}, indent=2)" if path.endswith(".json") else "yaml.safe_dump({})"
        code = f"import {dump[:4]}, {module}; print({dump.format(f'{module}.{app}.openapi()')})"
        return f'Regenerate it: python -c "{code}" > {path}'
    if framework == "litestar":
        return f"Regenerate it: litestar --app {route.app.name} schema openapi --output {path}"
    return "Regenerate it with the tool that wrote it, or correct its `paths`."


def _codemod(drift: Drift) -> Codemod | None:
    """Only one that leaves the file right: every missing route must be a listed one that moved."""
    from ...analyzers.drift import moves_in
    from ...fixes.manifest import UpdateListing

    moved = moves_in(drift) if drift.owner else None  # a manifest is hashed
    if moved is None:
        return None
    removed = [operation for operation in drift.stale if operation[1] not in moved]
    return UpdateListing(drift.file.path, (*removed,), (*moved.items(),))
