from collections.abc import Iterator

from ...fixes.python import AddCookieFlags
from .. import Finding, Level, Project, rule


@rule("NF-S007", "insecure-cookie", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """A session or token cookie is set without `httponly`, or without `secure`.

    Without the first, any script on the page can read it; without the second, it is sent over plain
    HTTP. A flag that is computed at run time counts as set. CSRF cookies, and deleting, are fine.

    ## Wrong
    ```python
    from fastapi import Response

    def remember(response: Response, token: str):
        response.set_cookie("session", token)  # expect: NF-S007
    ```

    ## Right
    ```python
    from fastapi import Response

    def remember(response: Response, token: str):
        response.set_cookie("session", token, httponly=True, secure=True)
    ```
    """
    from ...analyzers.flow.cookies import unflagged_cookies

    for place, cookie, flags in unflagged_cookies(project.model):
        yield Finding(
            at=place,
            message=f"The cookie `{cookie}` is set without {' and '.join(f'`{f}`' for f in flags)}",
            fix=f"Pass {', '.join(f'`{flag}=True`' for flag in flags)}.",
            codemod=AddCookieFlags(place, flags),
        )
