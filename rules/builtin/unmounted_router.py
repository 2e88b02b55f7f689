from collections.abc import Iterator

from .. import Evidence, Finding, Level, Project, rule


@rule("NF-R004", "unmounted-router", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """A router or blueprint has routes, and is mounted on no app.

    Every one of its paths answers 404. The rule is silent in a project that has no app, such as a
    library, and where routers are mounted in a way that could not be resolved.

    ## Wrong
    ```python title="refunds.py"
    from fastapi import APIRouter

    router = APIRouter(prefix="/refunds")  # expect: NF-R004

    @router.get("")
    def refunds(): ...
    ```
    ```python title="app.py"
    from fastapi import FastAPI

    app = FastAPI()
    ```

    ## Right
    ```python title="app.py"
    from fastapi import FastAPI

    import refunds

    app = FastAPI()
    app.include_router(refunds.router)
    ```
    """
    for router in project.unmounted_routers:
        yield Finding(
            at=router.place,
            message="This router has routes, but no app mounts it",
            evidence=[Evidence.at(router.entries[0].place, "a route that cannot be reached")],
            fix=f"Mount it with {router.framework.mount_hint}, or remove it.",
        )
