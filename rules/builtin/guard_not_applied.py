from collections.abc import Iterator

from ...fixes.python import MoveDecoratorsBelow
from .. import Evidence, Finding, Level, Project, rule


@rule("NF-R006", "guard-not-applied", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """An auth decorator is written above the route decorator, so the route is not guarded.

    Decorators apply from the bottom up. The route decorator registers the function as it is at that
    point, and the guard then wraps a copy that no request reaches. A decorator that only marks the
    function works in any order.

    ## Wrong
    ```python
    from flask import Flask
    from flask_login import login_required

    app = Flask(__name__)

    @login_required  # expect: NF-R006
    @app.get("/salaries")
    def salaries(): ...
    ```

    ## Right
    ```python
    from flask import Flask
    from flask_login import login_required

    app = Flask(__name__)

    @app.get("/salaries")
    @login_required
    def salaries(): ...
    ```
    """
    # The lowest route decorator comes first: below it, a guard covers all the others too.
    for route in sorted(project.routes, key=lambda route: route.registration, reverse=True):
        guards = dict(project.bypassed_guards(route))
        for place, guard in guards.items():
            yield Finding(
                at=place,
                message=f"`{guard}` does not guard {route.label}",
                evidence=[
                    Evidence.at(route.registration, "the unguarded function is registered here")
                ],
                fix=f"Move `@{guard}` below the route decorator.",
                codemod=MoveDecoratorsBelow(route.registration, tuple(guards)),
                identity=guard,
            )
