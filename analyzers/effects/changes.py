"""Whether a value may be a model that a SQLAlchemy session has loaded, and so will write."""

from ..evaluation.values import Class, External, Module, Object
from ..flow.typing_flows import resolved
from ..flow.values import Flow
from ..python import nodes as n
from ..python.text import last_name
from .libraries import OPAQUE
from .names import ALCHEMY
from .origins import Origins
from .steps import Context, class_of

_NOT_MODELS = frozenset({"g", "state", "request", "response"})


def is_loaded(context: Context, origins: Origins, owner: n.Expr, flow: Flow, field: str) -> bool:
    """`field` is what is set on it; empty if that is not known."""
    index = context.index
    if origins.function.node.name == "__init__" or index.imported.isdisjoint(ALCHEMY):
        return False
    flow = resolved(context.m, flow)
    ref = flow.ref
    if type(ref) in (Class, Object, Module) or field.startswith("_"):
        return False
    if cls := class_of(flow) or origins.project_class(owner):
        is_column = not field or index.has_field(cls, field)
        return is_column and index.is_mapped(cls) and not origins.is_fresh(owner)
    if type(ref) is External and not OPAQUE.fullmatch(f"{ref.name}.x"):
        return False
    if last_name(owner) in _NOT_MODELS or origins.is_fresh(owner) or origins.library_name(owner):
        return False
    if field:
        return field in index.columns
    is_queried = type(ref) is External and ref.name.partition(".")[0] in ALCHEMY
    return is_queried or any(index.is_mapped(c) for c in index.named_like(last_name(owner)))
