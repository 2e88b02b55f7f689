from collections.abc import Iterator
from typing import Annotated

from ....database.messages import Answer, Column, Question, Table
from ...command import Command, Context, Input, argument, option
from ...terminal import columns, counted, plain, styled
from ._asking import ask, is_answered, rendering

_ROOM_IN_A_TERMINAL = 24_000


class SchemaInput(Input, kw_only=True):
    table: Annotated[str, argument("A name or a glob.")] = ""
    offset: Annotated[int, option("Skip this many tables.", ge=0)] = 0


def run(wanted: SchemaInput, context: Context) -> Answer:
    """Show the development database's tables, row estimates, columns, keys and indexes."""
    room = context.budget or _ROOM_IN_A_TERMINAL
    return ask(Question("schema", room, table=wanted.table, offset=wanted.offset), context)


def _lines(answer: Answer) -> Iterator[str]:
    yield from columns([(name, _size(rows)) for name, rows in (answer.index or {}).items()])
    for table in answer.tables or ():
        yield from _described(table)
    yield f"{counted(answer.table_count or 0, 'table')}."


def _described(table: Table) -> Iterator[str]:
    facts = ", ".join(filter(None, (table.kind, _size(table.row_estimate))))
    yield f"{styled(table.name, 'heading')} {styled(facts, 'quiet')}"
    lines = columns([(c.name, c.type, _remarks(c, table)) for c in table.columns])
    for key in table.foreign_keys:
        lines.append(f"({', '.join(key.columns)}) -> {key.table} ({', '.join(key.references)})")
    for index in table.indexes:
        lines.append(f"{'unique ' * index.unique}index {index.name} ({', '.join(index.columns)})")
    if table.refused:
        lines.append(f"Cannot be queried: {table.refused}")
    yield from (plain(f"  {line}") for line in lines)
    yield ""


def _remarks(column: Column, table: Table) -> str:
    remarks = (
        "primary key" * (column.name in table.primary_key),
        "not null" * column.not_null,
        column.default and f"default {column.default}",
        "HIDDEN" * column.hidden,
    )
    return ", ".join(filter(None, remarks))


def _size(rows: int | None) -> str:
    return "" if rows is None else f"about {counted(rows, 'row')}"


COMMAND = Command(SchemaInput, run, rendering(_lines), holds=is_answered)
