from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-S003", "secret-in-log", Level.WARNING)
def check(project: Project) -> Iterator[Finding]:
    """A secret's value is passed to a logger or to `print`.

    Logs are kept longer, and read by more people, than the secret should be. A `SecretStr`, a hash,
    a truncation, and a secret's name, id or presence are fine.

    ## Wrong
    ```python
    import logging

    def sign_in(user: str, password: str):
        logging.info("sign-in by %s with %s", user, password)  # expect: NF-S003
    ```

    ## Right
    ```python
    import logging

    def sign_in(user: str, password: str):
        logging.info("sign-in by %s", user)
    ```
    """
    for event, chain in project.logged_secrets():
        yield Finding(
            at=event.place,
            message=f"The secret `{event.subject}` is written to the log",
            evidence=chain,
            fix="Log its name, its id or whether it is set, and not its value.",
            identity="logged",
        )
