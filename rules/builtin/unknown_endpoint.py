from collections.abc import Iterator

from ...fixes.frontend import CorrectRequest
from .. import Evidence, Finding, Level, Project, rule


@rule("NF-C005", "unknown-endpoint", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """The frontend calls a path, or a method, that no route serves.

    The call fails with 404 or 405. `fetch`, axios, openapi-fetch and generated @hey-api or orval
    clients are read, where the URL is root-relative and lies under a prefix that the backend
    serves. A trailing slash that the framework redirects is served; a single-page catch-all serves
    no API path. Nothing is reported under a prefix that has unresolved routes.

    ## Wrong
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/api/books/{book_id}")
    def book(book_id: int): ...
    ```
    ```ts title="web/books.ts"
    export const book = (id: number) => fetch(`/api/book/${id}`); // expect: NF-C005
    ```

    ## Right
    ```ts title="web/books.ts"
    export const book = (id: number) => fetch(`/api/books/${id}`);
    ```
    """
    for mismatch in project.model.frontend.contract.unknown:
        request, route = mismatch.request, project.routes[mismatch.nearest]
        hint = f"the nearest is {route.label}"
        if mismatch.allowed:
            hint = f"{route.path} takes only {', '.join(mismatch.allowed)}"
        fix = f"Call {route.label} instead, or add the missing route."
        if not (mismatch.allowed or mismatch.correction):  # the nearest may be quite another
            fix = "Call the route that took its place, or add it. `nifra routes` lists them."
        if request.kind == "generated":
            fix = "Generate the client again and update its callers, or restore the route."
        yield Finding(
            at=request.place,
            message=f"No route serves {request.label}: {hint}",
            evidence=[Evidence.at(route.registration, f"{route.label} is registered here")],
            fix=fix,
            codemod=mismatch.correction and CorrectRequest(*mismatch.correction),
            identity="unknown",
        )
