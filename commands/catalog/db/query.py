from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from ....database.messages import Answer, Question
from ...command import Command, Context, Input, argument, option
from ...terminal import columns, counted, plain, styled
from ._asking import ask, is_answered, rendering

_ROOM_IN_A_TERMINAL = 10_000_000


class QueryInput(Input, kw_only=True):
    sql: Annotated[str, argument("One SELECT.")]
    explain: Annotated[bool, option("Give the plan, not the rows.")] = False
    analyze: Annotated[bool, option("Run it and time the plan (Postgres).")] = False


def run(wanted: QueryInput, context: Context) -> Answer:
    """Run one read-only query on the development database.

    Rows are capped and redacted. Reading a secret column, even by `*`, is refused.
    """
    mode = "analyze" if wanted.analyze else "explain" if wanted.explain else "rows"
    return ask(Question("query", context.budget or _ROOM_IN_A_TERMINAL, wanted.sql, mode), context)


def _lines(answer: Answer) -> Iterator[str]:
    if answer.plan is not None:
        yield from map(plain, answer.plan)
        return
    rows = [answer.columns or [], *(answer.rows or [])]
    heading, *lines = columns([[_shown(cell) for cell in row] for row in rows])
    yield styled(heading, "heading")
    yield from lines
    yield styled(counted(len(lines), "row"), "quiet")


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("\n", r"\n").replace("\t", r"\t")
    return "NULL" if cell is None else msgspec.json.encode(cell).decode()


COMMAND = Command(QueryInput, run, rendering(_lines), holds=is_answered)
