"""Nodes as people write them, for messages and type names."""

from . import nodes as n


def last_name(node: n.Expr) -> str:
    """`c` for `c`, `a.b.c`, `a.b.c(...)` and `c[...]`; empty for anything else."""
    if type(node) is n.Call:
        return last_name(node.func)
    if type(node) is n.Subscript:
        return last_name(node.value)
    if type(node) is n.Attr:
        return node.name
    return node.id if type(node) is n.Name else ""


def as_text(node: n.Expr) -> str:
    """A short form: arguments, and anything long, are written `...`."""
    match node:
        case n.Name(name):
            return "..." if name == "Ellipsis" else name
        case n.Const(value):
            return repr(value)
        case n.Attr(value, name):
            return f"{as_text(value)}.{name}"
        case n.Call(func, args, keywords):
            return f"{as_text(func)}({'...' if args or keywords else ''})"
        case n.Subscript(value, n.Sequence("tuple", items)):
            return f"{as_text(value)}[{', '.join(map(as_text, items))}]"
        case n.Subscript(value, index):
            return f"{as_text(value)}[{as_text(index)}]"
        case n.BinOp(op, left, right):
            return f"{as_text(left)} {op} {as_text(right)}"
        case n.Sequence("list", items):
            return f"[{', '.join(map(as_text, items))}]"
        case n.Await(value):
            return as_text(value)
        case _:
            return "..."
