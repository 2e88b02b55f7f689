from collections.abc import Iterator

from ...fixes.suppression import RemoveSuppression
from .. import Finding, Level, Project, Stage, rule


@rule("NF-C009", "unused-suppression", Level.WARNING, Stage.LAST)
def check(project: Project) -> Iterator[Finding]:
    """A `nifra: ignore[CODE]` comment silences nothing.

    Left in place, it would hide a later fault on that line. A comment must name its codes, and
    stand on the line that is reported. One for a rule that did not run is left alone.

    ## Wrong
    ```python
    LIMIT = 10  # nifra: ignore[NF-R001]  # expect: NF-C009
    ```

    ## Right
    ```python
    LIMIT = 10
    ```
    """
    for place, comment, is_rule in project.unused_suppressions:
        if not comment.code:
            message = "This comment names no rule, so it silences nothing"
            fix = "Name the rule, as in `nifra: ignore[NF-R001]`, or remove the comment."
        elif not is_rule:
            message = f"There is no rule {comment.code}"
            fix = "Correct the code; `nifra rule` lists them all."
        else:
            message = f"{comment.code} is not reported on this line"
            fix = f"Remove {comment.code} from the comment."
        yield Finding(place, message, fix, codemod=RemoveSuppression(place, comment.code, is_rule))
