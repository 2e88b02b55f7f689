"""What the names in a call say, where the type of its receiver is not known."""

import datetime
import decimal
import io
import re
from collections import OrderedDict, deque
from functools import lru_cache
from typing import Final, NamedTuple

from .libraries import (
    CHANGES,
    COMMITS,
    OPENS,
    QUERYSET_READS,
    QUERYSET_WRITES,
    READ,
    SQL,
    STATEMENT,
    WRITE,
    Does,
)

ALCHEMY: Final = frozenset({"sqlalchemy", "sqlmodel", "flask_sqlalchemy", "advanced_alchemy"})
_DJANGO = frozenset({"django"})
_TASKS = frozenset({"celery", "rq", "django_rq", "arq", "dramatiq", "huey", "taskiq"})
_CLIENTS = frozenset({"requests", "httpx", "aiohttp"})
_ANY = frozenset[str]()

RELATION: Final = "__relation__"
"""Stands for the name of a receiver that one of the project's models declares as a relation."""


class Guess(NamedTuple):
    packages: frozenset[str]  # the project must import one of them
    call: str  # a pattern for `receiver.method`, each by its last name
    does: Does


_SESSION = r"(\w*_)?(db|session|sess|s)"
SESSION: Final = re.compile(r"(\w*_)?(session|sess)")
ENQUEUES: Final = frozenset(
    {"delay", "apply_async", "delay_on_commit", "enqueue", "aenqueue", "send", "kiq", "defer"}
)
"""Methods of a function that a task queue has decorated."""
_CONNECTION = r"(\w*_)?(cur|cursor|conn|con|connection|db|database|session|engine|pool|c|tx)"
_ROWS = rf"(\w*objects|\w*_manager|\w*_set|\w*queryset|\w*qs|{RELATION}|all|filter|exclude|using)"
_GUESSES = (
    Guess(ALCHEMY, rf"{_SESSION}\.(add|add_all|delete|merge|bulk_\w+)", WRITE),
    Guess(ALCHEMY, r"\w*\.(add_all|bulk_\w+_(objects|mappings)|on_conflict_do_\w+)", WRITE),
    Guess(ALCHEMY, r"(\w*query|filter|filter_by|where|__table__)\.(update|delete|insert)", WRITE),
    Guess(ALCHEMY, rf"{_CONNECTION}\.(flush|begin|begin_nested)|\w*\.commit", (COMMITS,)),
    Guess(ALCHEMY, r"\w*\.sqlmodel_update", (CHANGES,)),
    Guess(ALCHEMY, rf"{RELATION}\.(append|extend|remove|clear|add|discard|pop)", (CHANGES,)),
    Guess(ALCHEMY, rf"{_CONNECTION}\.(execute|exec|scalars?|stream\w*)", (STATEMENT,)),
    Guess(ALCHEMY, r"(db|db_session)\.get|\w*\.(filter_by|\w+_or_404|one_or_none)", READ),
    Guess(ALCHEMY, rf"{_SESSION}\.(query|refresh|get_one)|query\.(get|all|first|count)", READ),
    Guess(_DJANGO, r"\w*\.a?(get|update)_or_create", READ + WRITE),
    Guess(_DJANGO, rf"{_ROWS}\.({QUERYSET_WRITES})", WRITE),
    Guess(_DJANGO, r"\w*cache\.\w+", ()),
    Guess(_DJANGO, r"\w*storage\.(save|delete)", ("fs.write",)),
    Guess(_DJANGO, r"\w*\.(a?(save|delete|bulk_create|bulk_update)|save_m2m)", WRITE),
    Guess(_DJANGO, rf"{_ROWS}\.({QUERYSET_READS})", READ),
    Guess(
        _DJANGO,
        r"\w*\.(all|filter|exclude|first|last|order_by|values_list|annotate|aggregate|distinct"
        r"|exists|select_related|prefetch_related|select_for_update|refresh_from_db|has_perms?)",
        READ,
    ),
    Guess(_ANY, rf"{_CONNECTION}\.(execute(many|script)?|fetch(row|val|_all|_one|_val)?)", (SQL,)),
    Guess(_TASKS, r"\w*\.(delay|apply_async|send_task|enqueue\w*|kiq|delay_on_commit)", ("queue",)),
    Guess(_CLIENTS, r"(\w*_)?(client|http)\.(get|post|put|patch|delete|request|stream)", ("net",)),
    Guess(_CLIENTS, r"\w*session\.(post|put|patch|request)", ("net",)),
    Guess(_ANY, r"\w*\.(read_text|read_bytes|iterdir|rglob|is_file|is_dir)", ("fs.read",)),
    Guess(_ANY, r"\w*\.(write_text|write_bytes|mkdir|unlink|rmdir)", ("fs.write",)),
    Guess(frozenset({"redis", "flask_redis"}), r"\w*redis\w*\.\w+|pipe\w*\.execute", ("net",)),
    Guess(_ANY, r"\w*(path|file|dir)\.open", (OPENS,)),
    Guess(_ANY, r"\w*\.sendmail", ("email",)),
)

_PLAIN_TYPES = (
    *(str, bytes, int, float, list, dict, set, OrderedDict, deque, io.StringIO, decimal.Decimal),
    *(datetime.datetime, datetime.timedelta, re.Pattern, re.Match, BaseException),
)
_LIBRARY_METHODS = """
    model_dump model_dump_json model_copy model_validate model_validate_json model_construct dict
    model_json_schema parse_obj from_orm json _asdict _replace get_secret_value hexdigest digest
    debug info warning warn error exception critical log trace success bind isEnabledFor
    where filter filter_by order_by group_by having limit offset outerjoin select_from options label
    subquery scalar_subquery cte alias distinct exists returning in_ not_in notin_ is_ is_not isnot
    like ilike contains between asc desc any has op cast over correlate with_for_update bindparams
    execution_options with_only_columns add_columns union_all nulls_last nulls_first with_entities
    scalar scalars scalar_one scalar_one_or_none one first all unique mappings fetchone fetchall
    fetchmany cursor commit rollback expunge expunge_all expire aclose raise_for_status
    getlist get_json get_data form body is_json is_secure get_host get_full_path build_absolute_uri
    url_for set_cookie delete_cookie add_error is_valid validate_on_submit is_submitted has_changed
    accept send_json send_text send_bytes receive_json receive_text receive_bytes is_disconnected
    acquire release locked wait set is_set cancel done result put_nowait get_nowait task_done
    resolve joinpath with_suffix as_posix relative_to is_relative_to most_common add_task
    set_password check_password none lists urlencode multi_items reset dispose qsize notify_all
    set_result set_exception create_future run_in_executor labels inc observe readinto tolist
    value render_as_string construct enter_context enter_async_context _get_current_object
"""
HARMLESS_METHODS: Final = frozenset(
    {*_LIBRARY_METHODS.split(), *(name for kind in _PLAIN_TYPES for name in dir(kind))}
)
PASSES_ON: Final = re.compile(
    r"_?(call_next|get_response|(next_)?app|send|receive)|super|cls|\w*session_?(factory|maker)"
)
"""How middleware calls whatever comes after it."""


@lru_cache(maxsize=16384)
def guess(receiver: str, method: str, imported: frozenset[str]) -> Does | None:
    call = f"{receiver}.{method}"
    for row in _GUESSES:
        is_used = not row.packages or not row.packages.isdisjoint(imported)
        if is_used and re.fullmatch(row.call, call):
            return row.does
    return None
