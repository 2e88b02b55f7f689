from collections.abc import Iterator

from .. import Evidence, Finding, Level, Project, rule


@rule("NF-C002", "raw-api-call", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """The frontend calls one of the project's routes by hand, though it has a typed client.

    Nothing checks the parameters or the answer of a `fetch` or axios call, so it breaks silently
    when the route changes. The rule applies where the file's package.json, or one above it, names
    `openapi-fetch`, `@hey-api/*` or `orval`. Generated code and tests are exempt.

    ## Wrong
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/api/books")
    def books(): ...
    ```
    ```json title="web/package.json"
    { "dependencies": { "openapi-fetch": "^0.14.0" } }
    ```
    ```ts title="web/books.ts"
    export const books = () => fetch("/api/books"); // expect: NF-C002
    ```

    ## Right
    ```ts title="web/books.ts"
    import createClient from "openapi-fetch";
    import type { paths } from "./schema";

    const client = createClient<paths>();

    export const books = () => client.GET("/api/books");
    ```
    """
    for request, index in project.model.frontend.contract.raw:
        route = project.routes[index]
        yield Finding(
            at=request.place,
            message=f"{route.label} is called without the project's typed client",
            evidence=[Evidence.at(route.registration, f"{route.label} is registered here")],
            fix=f"Call {route.label} through the typed client.",
            identity="raw",
        )
