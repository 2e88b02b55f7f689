from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...fixes.python import MoveAbove
from .. import Evidence, Finding, Level, Project, rule

if TYPE_CHECKING:
    from ...analyzers.routes.model import Route


@rule("NF-R002", "shadowed-route", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A route never runs, because an earlier one takes all of its requests.

    Callers reach the wrong handler, and nothing fails at start-up. FastAPI, Starlette and Django
    try routes in order, and an annotation such as `user_id: int` does not narrow the match. An
    earlier mount shadows too. Flask and Litestar choose the most specific route instead.

    ## Wrong
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/users/{user_id}")
    def user(user_id: int): ...

    @app.get("/users/me")  # expect: NF-R002
    def me(): ...
    ```

    ## Right
    ```python
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/users/me")
    def me(): ...

    @app.get("/users/{user_id}")
    def user(user_id: int): ...
    ```
    """
    for route in project.routes:
        matcher = route.app.matcher
        winner = matcher.shadowed_by(route)
        if (
            winner
            and route.is_own
            and not (matcher.duplicated_by(route) or route.is_alias_of(winner))
        ):
            name = f"the mount at {winner.mount_path}" if winner.mount_path else winner.label
            yield Finding(
                at=route.registration,
                message=f"{route.label} never runs: {name} matches first",
                evidence=[Evidence.at(winner.registration, f"{name} is registered here")],
                fix=f"Register {route.label} before {name}, or narrow that path.",
                codemod=_move(route, winner),
                identity=str(winner.registration),
            )


def _move(route: "Route", winner: "Route") -> MoveAbove | None:
    """The order is decided where their ways from the app part: at an include, or at the routes."""
    ways = ([*way.includes, way.entry] for way in (route, winner))
    for late, early in zip(*ways, strict=False):
        if late is not early:
            return (
                MoveAbove(late.place, early.place) if late.place.file == early.place.file else None
            )
    return None
