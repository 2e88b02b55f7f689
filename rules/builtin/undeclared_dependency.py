from collections.abc import Iterator

from ...core.files import is_test_file
from .. import Finding, Level, Project, rule


@rule("NF-C007", "undeclared-dependency", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A third-party package is imported, and the project's dependencies do not name it.

    It works where the package happens to be installed, and fails on the next clean install. The
    nearest declarations govern: pyproject.toml (with extras, groups and Poetry's tables),
    requirements files, Pipfile, setup.cfg, setup.py, or a script's inline metadata.

    What a declared framework brings along (`pydantic` with `fastapi`) is fine, and so are imports
    under `except ImportError` or `TYPE_CHECKING`. The rule is silent where nothing is declared.
    The fix is safe only where the distribution's name is known; a guessed one needs `--unsafe`.

    ## Wrong
    ```toml title="pyproject.toml"
    [project]
    name = "reports"
    dependencies = ["fastapi"]
    ```
    ```python title="app.py"
    import yaml  # expect: NF-C007
    ```

    ## Right
    ```toml title="pyproject.toml"
    [project]
    name = "reports"
    dependencies = ["fastapi", "pyyaml"]
    ```
    """
    from ...analyzers.dependencies.usage import Dependencies
    from ...fixes.dependencies import AddDependency, home_among

    for found in project.model.part(Dependencies).undeclared():
        for_tests = is_test_file(found.place.file)
        home = home_among(found.files, for_tests)
        caution = (
            "" if found.is_certain else ", after checking that this is its distribution's name"
        )
        yield Finding(
            at=found.place,
            message=f"`{found.package}` is imported, but no declared dependency provides it",
            fix=f"Add `{found.distribution}` to {home}{caution}.",
            codemod=AddDependency(home, found.distribution, found.is_certain, for_tests),
        )
