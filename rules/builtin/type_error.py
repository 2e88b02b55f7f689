from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import Finding, Level, Place, Project, Stage, rule

if TYPE_CHECKING:
    from ...analyzers.typecheck.report import TypeProblem

_NO_PARAMETER = re.compile(r'No parameter named "(\w+)"')


@rule("NF-C001", "type-error", Level.ERROR, Stage.TYPES)
def check(project: Project) -> Iterator[Finding]:
    """pyright finds a type error.

    pyright runs against the project's own interpreter and pyright settings, and the message ends
    with its rule's name. If pyright cannot run, that is reported under this code, and cannot be
    suppressed. `--lints-only` leaves this rule out.

    ## Wrong
    ```python
    def total(prices: list[int]) -> int:
        return sum(prices)

    total("12")  # expect: NF-C001
    ```

    ## Right
    ```python
    def total(prices: list[int]) -> int:
        return sum(prices)

    total([12])
    ```
    """
    result = project.type_errors()
    if result.failure:
        message = f"Types were not checked: {result.failure}"
        yield Finding(Place("."), message, result.remedy, suppressible=False)
    for problem in _without_generated_keywords(project, result.problems):
        missing = problem.rule == "reportMissingImports"
        yield Finding(
            at=Place(problem.file, problem.line, problem.column),
            message=f"{problem.message} ({problem.rule})" if problem.rule else problem.message,
            fix="Install the package in the project's environment, or correct the import."
            if missing
            else "Correct the code, or the annotation that it contradicts.",
        )


def _without_generated_keywords(project: Project, problems: list[TypeProblem]) -> list[TypeProblem]:
    paths = {problem.file for problem in problems if _NO_PARAMETER.fullmatch(problem.message)}
    if not paths:
        return problems
    from ...analyzers.generated_inits import Keyword, model_keywords

    model = project.model
    valid = model.memo(
        "model-keywords", set[Keyword], lambda: model_keywords(model.codebase, paths), sorted(paths)
    )
    return [
        p
        for p in problems
        if (p.file, p.line, p.column) not in valid or not _NO_PARAMETER.fullmatch(p.message)
    ]
