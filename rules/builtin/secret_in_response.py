from collections.abc import Iterator

from .. import Evidence, Finding, Level, Project, rule


@rule("NF-S009", "secret-in-response", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A route's response model has a stored credential among its fields.

    Inherited and nested fields count, and so do REST framework serializers, unless the field is
    `write_only`. Excluded fields, `SecretStr` and newly issued tokens are fine.

    ## Wrong
    ```python
    from fastapi import FastAPI
    from pydantic import BaseModel

    class User(BaseModel):
        email: str
        hashed_password: str

    app = FastAPI()

    @app.get("/me", response_model=User)  # expect: NF-S009
    def me(): ...
    ```

    ## Right
    ```python
    from fastapi import FastAPI
    from pydantic import BaseModel

    class PublicUser(BaseModel):
        email: str

    app = FastAPI()

    @app.get("/me", response_model=PublicUser)
    def me(): ...
    ```
    """
    from ...analyzers.routes.exposure import exposed_credentials

    for route in project.routes:
        if exposed := [*dict.fromkeys(exposed_credentials(route))][:5]:
            yield Finding(
                at=route.registration,
                message=f"{route.label} sends `{exposed[0].field}` in its response",
                evidence=[
                    Evidence.at(e.place, f"{e.model} has `{e.field.split('.')[-1]}`")
                    for e in exposed
                ],
                fix="Answer with a model that lacks the field, or exclude it.",
                identity=exposed[0].field,
            )
