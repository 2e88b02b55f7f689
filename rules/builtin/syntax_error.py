from collections.abc import Iterator

from .. import Finding, Level, Project, rule


@rule("NF-C008", "syntax-error", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A source file cannot be read or parsed.

    Nothing in that file is checked; every other file still is. Syntax up to Python 3.14 is read,
    whichever Python runs nifra. A file that is not source belongs in `exclude` or .gitignore.
    In TypeScript and JavaScript only what is beyond doubt is reported, such as a bracket with no
    partner or a merge conflict.

    ## Wrong
    ```python
    def greet(name)  # expect: NF-C008
        return f"Hello, {name}"
    ```

    ## Right
    ```python
    def greet(name):
        return f"Hello, {name}"
    ```
    """
    for place, problem in (*project.unreadable_files(), *project.model.frontend.notes.problems):
        yield Finding(place, problem, "Correct the file, or list it under `exclude` in the config.")
