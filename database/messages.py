"""What the process of a call is asked, and what it answers."""

from typing import Any, Literal

import msgspec

from ..core.config import DevDatabase
from ..core.diagnostics import Record
from .refusals import Refusal

Engine = Literal["sqlite", "postgres"]
Tool = Literal["schema", "query", "role"]
Mode = Literal["rows", "explain", "analyze"]


class Question(msgspec.Struct):
    tool: Tool
    room: int
    """The characters that the answer's list may take."""
    sql: str = ""
    mode: Mode = "rows"
    table: str = ""
    offset: int = 0


class Request(msgspec.Struct):
    question: Question
    declared: DevDatabase
    location: str
    root: str
    env_files: list[str]


class Column(Record):
    name: str
    type: str
    not_null: bool = False
    default: str | None = None
    hidden: bool = False


class ForeignKey(Record):
    columns: list[str]
    table: str
    references: list[str]


class Index(Record):
    name: str
    columns: list[str]
    unique: bool = False


class Table(Record):
    name: str
    kind: str
    columns: list[Column]
    row_estimate: int | None = None
    primary_key: list[str] = []
    foreign_keys: list[ForeignKey] = []
    indexes: list[Index] = []
    refused: str | None = None
    """Why a view cannot be queried."""


class Answer(Record, kw_only=True):
    ok: bool
    tool: Tool
    engine: Engine | None = None
    refusal: Refusal | None = None

    columns: list[str] | None = None
    rows: list[list[Any]] | None = None
    plan: list[str] | None = None
    row_count: int | None = None
    truncated: bool | None = None
    redacted_columns: list[str] | None = None
    clipped_columns: list[str] | None = None

    tables: list[Table] | None = None
    index: dict[str, int | None] | None = None
    """Each table's row estimate, where their details would not fit."""
    table_count: int | None = None

    sql: str | None = None

    hint: str | None = None
    untrusted: bool = False
    note: str | None = None
