"""What the commands of this group share."""

from collections.abc import Callable, Iterable, Iterator

from ....core.workspace import find_root
from ....database.messages import Answer, Question
from ...command import Context
from ...terminal import plain, styled


def ask(question: Question, context: Context) -> Answer:
    """Not through `context.workspace`: a fault in the config is a refusal with a code."""
    from ....database.calls import call

    return call(find_root(context.folder), question, context.env_files, context.cancellation)


def is_answered(answer: Answer) -> bool:
    return answer.ok


def rendering(lines: Callable[[Answer], Iterable[str]]) -> Callable[..., Iterator[str]]:
    def render(answer: Answer, *_: object) -> Iterator[str]:
        if refusal := answer.refusal:
            yield f"{styled(f'refused[{refusal.code}]', 'error')} {plain(refusal.message)}"
            yield f"  {styled('fix:', 'good')} {plain(refusal.fix)}"
            yield styled(f"  {refusal.docs}", "quiet")
            return
        yield from lines(answer)
        if answer.hint:
            yield styled(f"-- {answer.hint}", "quiet")

    return render
