from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...core.suggest import nearest
from ...fixes.python import RenameParameter
from .. import Evidence, Finding, Level, Project, rule

if TYPE_CHECKING:
    from ...analyzers.routes.model import Route
    from ...analyzers.routes.path_parameters import Untaken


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
            codemod=RenameParameter(route.handler_place, spare, name)
            if spare and _is_sole_match(spare, untaken, route)
            else None,
            identity=listed,
        )


def _is_sole_match(spare: str, untaken: "Untaken", route: "Route") -> bool:
    """An argument that the query can fill may be meant as it is, unless its name is near."""
    from_query = {item.name for item in route.signature.inputs if item.source == "query"}
    cutoff = 0.0 if untaken.spare == [spare] and spare not in from_query else 0.4
    near = [other for other in untaken.spare if nearest(untaken.names[0], [other], cutoff)]
    others = (other for other in route.app.routes if spare in other.path_parameters)
    is_filled = any(other.handler_place == route.handler_place for other in others)
    return len(untaken.names) == 1 and near == [spare] and not is_filled
