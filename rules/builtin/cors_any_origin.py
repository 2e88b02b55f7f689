from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-S004", "cors-any-origin", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """CORS admits any origin together with credentials.

    Any site that a signed-in user visits can then call the API as that user, and read the answers.
    A library's defaults and match-all patterns count. Origins that a deployment sets are fine.

    ## Wrong
    ```python
    from fastapi import FastAPI
    from fastapi.middleware.cors import CORSMiddleware

    app = FastAPI()
    app.add_middleware(  # expect: NF-S004
        CORSMiddleware, allow_origins=["*"], allow_credentials=True
    )
    ```

    ## Right
    ```python
    from fastapi import FastAPI
    from fastapi.middleware.cors import CORSMiddleware

    app = FastAPI()
    app.add_middleware(
        CORSMiddleware, allow_origins=["https://shop.example"], allow_credentials=True
    )
    ```
    """
    from ...analyzers.flow.cors import open_cors

    for place in open_cors(project.model):
        yield Finding(
            at=place,
            message="CORS admits any origin, with credentials",
            fix="List the origins that may call, or turn credentials off.",
        )
