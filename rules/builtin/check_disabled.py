from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-S006", "check-disabled", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """TLS or JWT signature verification is switched off by a literal.

    Anyone on the way can then pose as the server, or anyone at all as a user. A constant that
    resolves to the literal counts, and so does `CERT_NONE`. A value that a deployment sets is fine,
    and so is an unverified decode that a verified one follows.

    ## Wrong
    ```python
    import requests

    def rates():
        return requests.get("https://rates.example", verify=False)  # expect: NF-S006
    ```

    ## Right
    ```python
    import requests

    def rates():
        return requests.get("https://rates.example", verify="internal-ca.pem")
    ```
    """
    from ...analyzers.flow.verification import disabled_checks

    for place, what in disabled_checks(project.model):
        yield Finding(
            at=place,
            message=f"The {what} is not verified",
            fix="Leave verification on; for a private certificate, pass its authority's file."
            if what.startswith("TLS")
            else "Decode the token with its key and its algorithms.",
        )
