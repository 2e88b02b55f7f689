from collections.abc import Iterator

from ...fixes.python import CompareDigest
from .. import Finding, Level, Project, rule


@rule("NF-S002", "timing-unsafe-compare", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """A secret is compared to request data with `==` or `!=`.

    The comparison stops at the first difference, so its timing tells a caller how much of a guess
    was right. Two values from the request, and ORM column expressions, are fine.

    ## Wrong
    ```python
    import os
    from fastapi import FastAPI, Header, HTTPException

    app = FastAPI()

    @app.post("/deploy")
    def deploy(x_key: str = Header()):
        if x_key != os.environ["DEPLOY_TOKEN"]:  # expect: NF-S002
            raise HTTPException(403)
    ```

    ## Right
    ```python
    import hmac
    import os
    from fastapi import FastAPI, Header, HTTPException

    app = FastAPI()

    @app.post("/deploy")
    def deploy(x_key: str = Header()):
        if not hmac.compare_digest(x_key.encode(), os.environ["DEPLOY_TOKEN"].encode()):
            raise HTTPException(403)
    ```
    """
    for event, chain in project.calls.reaching("compare"):
        yield Finding(
            at=event.place,
            message="A secret is compared to request data in a time that depends on its value",
            evidence=chain,
            fix="Compare with `hmac.compare_digest`.",
            codemod=CompareDigest(event.place),
        )
