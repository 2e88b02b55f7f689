from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-S011", "request-chosen-path", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """Request data decides the path of a file that is opened or sent, unconfined.

    With `../` or an absolute path, a caller can reach any file that the server can. A path that is
    resolved and checked to lie in its folder is fine, and so are `secure_filename`, a base name,
    `safe_join` and `send_from_directory`. A check made before `..` is resolved confines nothing.

    ## Wrong
    ```python
    from pathlib import Path
    from fastapi import FastAPI
    from fastapi.responses import FileResponse

    app = FastAPI()
    REPORTS = Path("reports").resolve()

    @app.get("/report")
    def report(name: str):
        return FileResponse(REPORTS / name)  # expect: NF-S011
    ```

    ## Right
    ```python
    from pathlib import Path
    from fastapi import FastAPI, HTTPException
    from fastapi.responses import FileResponse

    app = FastAPI()
    REPORTS = Path("reports").resolve()

    @app.get("/report")
    def report(name: str):
        path = (REPORTS / name).resolve()
        if not path.is_relative_to(REPORTS):
            raise HTTPException(404)
        return FileResponse(path)
    ```
    """
    for event, chain in project.calls.reaching("file"):
        yield Finding(
            at=event.place,
            message="Request data decides the path of this file",
            evidence=chain,
            fix="Resolve the path, and check with `is_relative_to` that it is inside its folder.",
        )
