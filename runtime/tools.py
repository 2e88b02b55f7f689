"""The functions that a project lists under `tools`: described from source, called in a child."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..analyzers.python.modules import ModuleIndex
from ..core.errors import NifraError
from ..core.files import take_snapshot
from ..core.redaction import Redactor
from ..core.workspace import Workspace
from .launch import Launch, plan_launch
from .target import Target, find_target, locate
from .tool_schemas import Definitions, Function, Schema


class ProjectTool(NamedTuple):
    reference: str
    description: str
    schema: Schema
    target: Target | None = None
    problem: NifraError | None = None  # why it cannot be called


def read_tools(workspace: Workspace) -> list[ProjectTool]:
    if not workspace.config.tools:
        return []
    index = ModuleIndex(take_snapshot(workspace).files, workspace.root.name)
    definitions = Definitions(workspace.root, index)
    redactor = Redactor.for_project(workspace.root)
    tools: list[ProjectTool] = []
    for reference in dict.fromkeys(workspace.config.tools):
        try:
            tool = _read(reference, workspace.root, index, definitions)
            tools.append(tool._replace(description=redactor.code(tool.description)))
        except NifraError as error:
            tools.append(ProjectTool(reference, error.cause, {"type": "object"}, problem=error))
    return tools


def _read(reference: str, root: Path, index: ModuleIndex, definitions: Definitions) -> ProjectTool:
    target = locate(reference, root, index)
    module, _, name = target.reference.partition(":")
    try:
        found = definitions.find(index.resolve(module), name)
        if found and isinstance(found.node, Function):
            schema = definitions.parameters(found.key, found.node)
            return ProjectTool(reference, ast.get_docstring(found.node) or "", schema, target)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise NifraError(
            f"The source of `{reference}` cannot be read: {error}.", "`nifra check` says where."
        ) from None
    raise NifraError(
        f"`{reference}` under `tools` is no function of the project.",
        "Write it as `package.module:function`, and define it with `def` at the module's top.",
    )


def check_arguments(tool: ProjectTool, arguments: Mapping[str, Any]) -> None:
    from jsonschema import Draft202012Validator

    validator: Any = Draft202012Validator(tool.schema)
    for error in validator.iter_errors(dict(arguments)):
        place = f" in `{'.'.join(map(str, error.absolute_path))}`" if error.absolute_path else ""
        names = ", ".join(tool.schema["properties"]) or "none"
        raise NifraError(
            f"{error.message[-300:]}{place}.",
            f"Follow the tool's input schema. The arguments are: {names}.",
        )


def plan_call(
    tool: ProjectTool, workspace: Workspace, env_files: Sequence[Path]
) -> tuple[Launch, str | None]:
    """With the Django settings, if any, without which no model can be imported."""
    assert tool.target
    target, settings = tool.target, None
    with suppress(NifraError):  # a project of tools alone has no app
        app = find_target(workspace)
        if ":" not in app.reference:
            roots = dict.fromkeys((*target.import_roots, *app.import_roots))
            target, settings = target._replace(import_roots=tuple(roots)), app.reference
    return plan_launch(workspace, target, env_files), settings
