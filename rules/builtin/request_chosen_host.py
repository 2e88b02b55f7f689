from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-S010", "request-chosen-host", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """Request data decides the host of an outgoing HTTP call, unchecked.

    A caller can then make the server fetch from your internal network. Request data in the path or
    the query of a fixed host is fine, and so is a host that is checked first.

    ## Wrong
    ```python
    import httpx
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/preview")
    def preview(url: str):
        return httpx.get(url).text  # expect: NF-S010
    ```

    ## Right
    ```python
    from urllib.parse import urlsplit
    import httpx
    from fastapi import FastAPI, HTTPException

    app = FastAPI()

    @app.get("/preview")
    def preview(url: str):
        if urlsplit(url).hostname not in {"docs.example", "blog.example"}:
            raise HTTPException(400)
        return httpx.get(url).text
    ```
    """
    for event, chain in project.calls.reaching("http"):
        yield Finding(
            at=event.place,
            message="Request data decides the host that this calls",
            evidence=chain,
            fix="Check the URL's host against a list of your own before the call.",
        )
