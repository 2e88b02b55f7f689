from collections.abc import Iterator

from ...fixes.python import BindSqlValues
from .. import Finding, Level, Project, rule


@rule("NF-S008", "interpolated-sql", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """Request data reaches the text of a SQL statement that is executed.

    This is SQL injection: a caller can rewrite the statement. The rule follows f-strings, `%`, `+`
    and `.format` through the project's functions. Constants, bound parameters, allow-listed names,
    and values that are validated as numbers, dates, UUIDs, enums or literals are fine. So is the
    name of a table or a schema that a look-up has found; a value that could be bound is reported.

    ## Wrong
    ```python
    import sqlite3
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/books")
    def books(author: str):
        db = sqlite3.connect("library.db")
        rows = db.execute(f"SELECT * FROM books WHERE author = '{author}'")  # expect: NF-S008
        return rows.fetchall()
    ```

    ## Right
    ```python
    import sqlite3
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/books")
    def books(author: str):
        db = sqlite3.connect("library.db")
        rows = db.execute("SELECT * FROM books WHERE author = ?", (author,))
        return rows.fetchall()
    ```
    """
    for event, chain in project.calls.reaching("sql"):
        style = event.placeholder_style
        yield Finding(
            at=event.place,
            message="Request data reaches the text of this SQL statement",
            evidence=chain,
            fix="Bind each value as a parameter; check a column's name against a list of your own.",
            codemod=BindSqlValues(event.place, style, event.carriers) if style else None,
        )
