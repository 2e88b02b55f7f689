from collections.abc import Iterator

from ...core.suggest import nearest
from .. import Evidence, Finding, Level, Project, rule


@rule("NF-R003", "path-param-mismatch", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A parameter in a route's full path is taken by neither its handler nor a dependency.

    Flask and Django answer 500. FastAPI looks for the misnamed argument in the query, and answers
    422; where the request still succeeds, this is only a warning. Reading `request.path_params`,
    a URL preprocessor, `**kwargs` or a wrapping decorator counts as taking the parameter.

    ## Wrong
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/albums/{album_id}")  # expect: NF-R003
    def album(albumid: int):
        return {"id": albumid}
    ```

    ## Right
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/albums/{album_id}")
    def album(album_id: int):
        return {"id": album_id}
    ```
    """
    for route in project.routes:
        untaken = project.untaken_parameters(route)
        if untaken is None or route.handler_place is None:
            continue
        name = untaken.names[0]
        listed = ", ".join(f"`{name}`" for name in untaken.names)
        spare = nearest(
            name,
            untaken.spare,
            cutoff=0.0 if len(untaken.spare) == 1 and untaken.request_fails else 0.5,
        )
        yield Finding(
            at=route.registration,
            message=f"{route.label} has {listed} in its path, which {route.handler} does not take",
            evidence=[Evidence.at(route.handler_place, "the handler is defined here")],
            fix=f"Rename the parameter `{spare}` to `{name}`."
            if spare
            else f"Add a parameter `{name}` to the handler, or take it out of the path.",
            level=None if untaken.request_fails else Level.WARNING,
            identity=listed,
        )
