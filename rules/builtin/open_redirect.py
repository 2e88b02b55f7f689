from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-S005", "open-redirect", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """Request data decides the host of a redirect, unchecked.

    A link to your site can then send its reader to any other. `startswith("/")` alone is no check,
    as `//evil.example` passes it, and the Referer header is request data too. A URL that a
    framework redirects to, as from `get_success_url`, is reported where it is returned.

    ## Wrong
    ```python
    from flask import Flask, redirect, request

    app = Flask(__name__)

    @app.get("/done")
    def done():
        return redirect(request.args["next"])  # expect: NF-S005
    ```

    ## Right
    ```python
    from flask import Flask, redirect, request

    app = Flask(__name__)

    @app.get("/done")
    def done():
        target = request.args["next"]
        return redirect(target if target in ("/cart", "/orders") else "/")
    ```
    """
    for event, chain in project.calls.redirects():
        yield Finding(
            at=event.place,
            message="Request data decides the host that this redirects to",
            evidence=chain,
            fix="Check the target's host against a list of your own, or redirect by route name.",
        )
