from collections.abc import Iterator
from typing import Annotated

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...corpus_gen.lessons import LESSONS, Lesson
from ..command import Command, Context, Input, argument
from ..terminal import columns, markdown, styled


class LearnInput(Input, kw_only=True):
    step: Annotated[int | None, argument("One step, in full.")] = None


class LearnResult(Record):
    steps: list[Lesson]
    next: int | None = None


def run(wanted: LearnInput, context: Context) -> LearnResult:
    """List the steps from installing nifra to its highest level of checks, L4."""
    if wanted.step is None:
        return LearnResult([Lesson(s.step, s.title, s.goal, s.commands) for s in LESSONS], 1)
    if not 1 <= wanted.step <= len(LESSONS):
        raise NifraError("There is no such step.", f"Ask for one from 1 to {len(LESSONS)}.")
    following = wanted.step + 1 if wanted.step < len(LESSONS) else None
    return LearnResult([LESSONS[wanted.step - 1]], following)


def render(result: LearnResult, wanted: LearnInput, context: Context) -> Iterator[str]:
    if wanted.step is None:
        yield from columns([(str(s.step), s.title, s.goal) for s in result.steps])
    else:
        yield markdown("\n\n".join(_paragraphs(result.steps[0])))
    if result.next:
        yield styled(f"\nNext: nifra learn {result.next}", "quiet")


def _paragraphs(lesson: Lesson) -> Iterator[str]:
    yield from (f"# {lesson.step}. {lesson.title}", lesson.goal)
    yield from ("\n".join(["```sh", *lesson.commands, "```"]), lesson.text)
    if lesson.config:
        yield f"In pyproject.toml:\n\n```toml\n{lesson.config}```"
    if lesson.verify:
        yield f"Done when `{lesson.verify}` exits with 0."
    yield f'More: `nifra docs "{lesson.more}"`'


COMMAND = Command(LearnInput, run, render, needs_project=False)
