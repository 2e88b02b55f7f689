from ....database.messages import Answer, Question
from ...command import Command, Context, Input
from ...terminal import plain
from ._asking import ask, is_answered, rendering


def run(wanted: Input, context: Context) -> Answer:
    """Print the SQL for a read-only Postgres role. None of it is run."""
    return ask(Question("role", room=0), context)


def _lines(answer: Answer) -> list[str]:
    return [plain(answer.sql)] if answer.sql else []


COMMAND = Command(Input, run, rendering(_lines), holds=is_answered)
