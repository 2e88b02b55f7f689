from collections.abc import Iterator

from ...fixes.python import AwaitSleep, DropAsync
from .. import Finding, Level, Project, rule


@rule("NF-R005", "blocking-call-in-async", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """An `async def` handler or dependency reaches a blocking call.

    While it waits, the event loop serves no other request. The rule follows the project's own
    functions to `time.sleep`, `requests`, sync `httpx`, `subprocess`, sync database sessions and
    known sync SDKs. Work that is handed to a thread is fine, and so are Flask's async views.

    ## Wrong
    ```python
    import time
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/restart")
    async def restart():
        time.sleep(2)  # expect: NF-R005
    ```

    ## Right
    ```python
    import asyncio
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/restart")
    async def restart():
        await asyncio.sleep(2)
    ```
    """
    for found in project.calls.blocking_calls():
        function, blocker = found.waiter.function, found.event.subject
        if blocker == "time.sleep" and found.place == found.event.place:
            fix, codemod = "Use `await asyncio.sleep(...)`.", AwaitSleep(found.place)
        elif found.may_drop_async:
            fix = f"Drop `async` from `{function.node.name}`, so that it runs in a thread."
            codemod = DropAsync(function.place)
        else:
            fix, codemod = "Use an async client, or `await asyncio.to_thread(...)`.", None
        yield Finding(
            at=found.place,
            message=f"Async `{function.node.name}` blocks the event loop in `{found.blocker}`",
            evidence=found.chain,
            fix=fix,
            codemod=codemod,
            identity="blocks",
        )
