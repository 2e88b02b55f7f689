from collections.abc import Iterator

from .. import Evidence, Finding, Level, Project, rule


@rule("NF-R001", "duplicate-route", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """The same method and full path are registered twice on one app.

    Only one of the two handlers ever runs. Prefixes count and the names of parameters do not, so
    the two may be in different files and look different. Branches that exclude each other are fine.

    ## Wrong
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/invoices/{invoice_id}")
    def read(invoice_id: int): ...

    @app.get("/invoices/{number}")  # expect: NF-R001
    def void(number: int): ...
    ```

    ## Right
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/invoices/{invoice_id}")
    def read(invoice_id: int): ...

    @app.delete("/invoices/{number}")
    def void(number: int): ...
    ```
    """
    for route in project.routes:
        first = route.app.matcher.duplicated_by(route)
        if first and not route.is_alias_of(first) and route.is_own:
            same_code = first.registration == route.registration
            where = first.includes[-1].place if same_code and first.includes else first.registration
            yield Finding(
                at=route.registration,
                message=f"{route.label} is registered twice",
                evidence=[Evidence.at(where, f"first registered here, for {first.handler}")],
                fix="Include its router only once."
                if same_code
                else "Give one of the two another method or path, or remove it.",
                identity=str(first.registration),
            )
