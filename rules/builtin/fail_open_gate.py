from collections.abc import Iterator

from .. import Evidence, Finding, Level, Project, rule


@rule("NF-S001", "fail-open-gate", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """An auth gate swallows a failed credential check, and lets the request through.

    A forged or expired token then works as well as a good one. Dependencies, decorators,
    middleware and guards count, and so does `contextlib.suppress`. Optional authentication, which
    returns no user, is fine.

    ## Wrong
    ```python
    import jwt
    from fastapi import Depends, FastAPI, Header

    def require_login(token: str = Header()):
        try:
            jwt.decode(token, "key", algorithms=["HS256"])
        except jwt.PyJWTError:  # expect: NF-S001
            pass

    app = FastAPI(dependencies=[Depends(require_login)])

    @app.get("/invoices")
    def invoices(): ...
    ```

    ## Right
    ```python
    import jwt
    from fastapi import Depends, FastAPI, Header, HTTPException

    def require_login(token: str = Header()):
        try:
            jwt.decode(token, "key", algorithms=["HS256"])
        except jwt.PyJWTError as error:
            raise HTTPException(401) from error

    app = FastAPI(dependencies=[Depends(require_login)])

    @app.get("/invoices")
    def invoices(): ...
    ```
    """
    from ...analyzers.flow.gates import open_gates

    for gate in open_gates(project.calls):
        route = gate.entry.route
        guarded = [Evidence.at(route.registration, f"it guards {route.label}")] if route else []
        yield Finding(
            at=gate.handler,
            message="A failed credential check is swallowed here, and the request goes on",
            evidence=[Evidence.at(gate.check, "the check that can fail"), *guarded],
            fix="Refuse the request here, with 401 or 403.",
        )
