"""The effects that a call's arguments decide: SQL text, statement objects and a file's mode."""

import re

from ..evaluation.values import Class, External
from ..flow.strings import statement_in
from ..flow.summary import CallSite
from ..flow.values import NOTHING, SQL_CLAUSE, Text
from ..python import nodes as n
from ..python.text import last_name
from .index import Index
from .libraries import FRAGMENT, OPENS, READ, SQL, STATEMENT, WRITE, Does
from .names import ALCHEMY, SESSION
from .origins import Origins
from .statements import effects_of_sql, is_a_fragment
from .steps import receiver_of

_SQL_KEYWORDS = ("sql", "query", "statement", "raw_query", "operation", "text")
_MODE = re.compile(r"[rwaxbt+]{1,3}([:|]\w*)?")
_BUILT_WRITE = re.compile(r"\.(insert|update|delete)\(\)")


def closer_look(origins: Origins, does: str, site: CallSite) -> Does | None:
    """None for SQL that is not known."""
    if does == OPENS:
        return _of_mode(site)
    if does not in (SQL, FRAGMENT, STATEMENT):
        return (does,)
    flow = site.get(0, *_SQL_KEYWORDS)
    node = next(iter([*site.node.args, *(value for _, value in site.node.keywords)]), None)
    text, ref = origins.text(flow, node), (flow or NOTHING).ref
    if text is not None:
        return () if does == FRAGMENT and is_a_fragment(text) else effects_of_sql(text)
    if node is None or ref is SQL_CLAUSE or origins.is_made_by(node, "text"):
        return ()  # its text counts where it is given
    made = ref.name if type(ref) is External else origins.library_name(node)
    if _BUILT_WRITE.search(made) or origins.is_made_by(node, "insert", "update", "delete"):
        return WRITE
    # A session refuses plain text, and a statement that writes counts where it is built.
    receiver = receiver_of(site)
    takes_no_text = site.name.partition(".")[0] in ALCHEMY or (
        receiver is not None and SESSION.fullmatch(last_name(receiver))
    )
    is_built = made.partition(".")[0] in ALCHEMY or origins.is_made_by(node, "select")
    is_read = is_built or (does == STATEMENT and takes_no_text)
    return READ if is_read and "text()" not in made else None


def guess_from_arguments(index: Index, site: CallSite, owner: str, method: str) -> Does | None:
    """For a receiver of which neither the type nor the name says anything."""
    first = (site.get(0) or NOTHING).ref
    if method.startswith(("exec", "fetch")) and type(first) is Text:
        return (SQL,) if statement_in(first.text) else None
    if index.imported.isdisjoint(ALCHEMY):
        return None
    if method in ("get", "query") and type(first) is Class and index.is_mapped(first):
        return READ
    by_key = method == "get" and len(site.positional) == 2 and type(first) is not Text
    return READ if by_key and SESSION.fullmatch(owner) else None


def is_uncommitted(site: CallSite) -> bool:
    """A form's `save(commit=False)`."""
    return last_name(site.node) == "save" and any(
        name == "commit" and type(value) is n.Const and not value.value
        for name, value in site.node.keywords
    )


def _of_mode(site: CallSite) -> Does:
    is_method = site.name.startswith(("pathlib.", "anyio.Path")) or "." not in site.name
    mode = site.get(0 if is_method else 1, "mode", "flags")
    if mode is None:
        return ("fs.read",)
    text = mode.ref.text if type(mode.ref) is Text else ""
    if not _MODE.fullmatch(text) or "+" in text:
        return ("fs.read", "fs.write")
    return ("fs.read",) if "r" in text[:2] else ("fs.write",)
