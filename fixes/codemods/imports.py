"""Reading, adding and removing imports."""

import ast
import sys
from itertools import takewhile

from ...core.diagnostics import Edit
from .source import Source, last_line, require


def imported_name(source: Source, node: ast.expr) -> str | None:
    """The dotted name that an expression stands for, where imports alone bind its first name."""
    if isinstance(node, ast.Attribute):
        outer = imported_name(source, node.value)
        return outer and f"{outer}.{node.attr}"
    if not isinstance(node, ast.Name):
        return None
    meanings = {_meaning(source, binding) for binding in source.bindings.get(node.id, ())}
    return meanings.pop() if len(meanings) == 1 else None


def _meaning(source: Source, binding: ast.AST) -> str | None:
    if not isinstance(binding, ast.alias):
        return None
    statement = source.parents[binding]
    if isinstance(statement, ast.ImportFrom):
        return f"{'.' * statement.level}{statement.module or ''}.{binding.name}"
    return binding.name if binding.asname else binding.name.partition(".")[0]


def use(source: Source, module: str, member: str) -> tuple[str, list[Edit]]:
    """How to write a member of a standard module, and the import that this needs."""
    for statement in _header(source):
        for alias in statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ():
            name = alias.asname or alias.name.partition(".")[0]
            meaning = imported_name(source, ast.Name(name))
            if meaning in (module, f"{module}.{member}"):
                return f"{name}.{member}" if meaning == module else name, []
    if module not in source.bindings:
        return f"{module}.{member}", [_add(source, module, f"import {module}")]
    name = f"{module}_{member}" if member in source.bindings else member
    require(name not in source.bindings)
    renamed = "" if name == member else f" as {name}"
    return name, [_add(source, module, f"from {module} import {member}{renamed}")]


def after_imports(source: Source) -> int:
    """The start of the line that follows the docstring and the imports at the top."""
    header = _header(source)
    if header:
        require(source.ends_line(header[-1]))
        return source.line_start(last_line(header[-1]) + 1)
    comments = takewhile(lambda line: line.startswith("#"), source.lines)
    return source.line_start(len([*comments]) + 1)


def _header(source: Source) -> list[ast.stmt]:
    body = source.tree.body
    skip = int(ast.get_docstring(source.tree) is not None)
    imports = takewhile(lambda node: isinstance(node, ast.Import | ast.ImportFrom), body[skip:])
    return [*body[:skip], *imports]


def _add(source: Source, module: str, line: str) -> Edit:
    """Where isort would put it, if the others are in order."""
    previous = None
    for statement in _header(source):
        match statement:
            case ast.Expr() | ast.ImportFrom(module="__future__"):
                continue
            case ast.Import(names) if _is_standard(names[0].name) and names[0].name < module:
                previous = statement
                continue
            case ast.Import(names):
                is_standard = _is_standard(names[0].name)
            case ast.ImportFrom(name, _, 0):
                is_standard = _is_standard(name or "")
            case _:
                is_standard = False
        if previous is None:
            require(source.starts_line(statement))
            return source.insert(source.start(statement), line + ("\n" if is_standard else "\n\n"))
        break
    if previous is None:
        return source.insert(after_imports(source), f"{line}\n")
    require(source.ends_line(previous))
    return source.insert(source.line_start(last_line(previous) + 1), f"{line}\n")


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def remove(source: Source, alias: ast.alias) -> list[Edit]:
    """Nothing where a comment, or the only statement of a block, would go with it."""
    statement = source.parents[alias]
    assert isinstance(statement, ast.Import | ast.ImportFrom)
    start, end = source.line_start(statement.lineno), source.line_end(last_line(statement))
    if "#" in source.text[start:end]:
        return []
    names = statement.names
    if len(names) > 1:
        at = names.index(alias)
        if at:
            return [source.edit(source.end(names[at - 1]), source.end(alias))]
        return [source.edit(source.start(alias), source.start(names[1]))]
    block: list[ast.stmt] = getattr(source.parents[statement], "body", [])
    is_alone = source.starts_line(statement) and source.ends_line(statement)
    if is_alone and statement in block and len(block) > 1:
        return [source.edit(start, min(end + 1, len(source.text)))]
    return []
