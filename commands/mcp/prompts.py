"""Tasks that a user can start by name."""

from collections.abc import Mapping
from typing import NamedTuple

from mcp import types

from ...core.errors import NifraError


class _Prompt(NamedTuple):
    description: str
    arguments: dict[str, tuple[str, str | None]]  # description and default; none if required
    text: str


_PROMPTS = {
    "add_endpoint": _Prompt(
        "Add an endpoint in the app's own style, and show that it works.",
        {
            "path": ("Such as /orders/{order_id}.", None),
            "method": ("GET if omitted.", "GET"),
            "purpose": ("What it should do.", "what its method and path suggest"),
        },
        """Add the endpoint {method} {path}. It should do this: {purpose}

1. Call nifra_context, then nifra_routes with a nearby `path` and `chain: true`. Follow the \
neighbouring routes in file, models and guards.
2. Write the handler. Declare its parameters, body and response. Look up a library's names with \
nifra_types and nifra_example, and tables with nifra_db_schema if a database is declared.
3. Call nifra_check. Let nifra_fix mend what is mechanical, mend the rest, and repeat until `ok`. \
Where NF-C006 says that the manifest lacks the new route, call nifra_manifest_emit.
4. Call nifra_run with a valid request and with one that must be refused. Read `logs` and `errors`.
5. Add a test, and call nifra_test.
6. Call nifra_prove. If the project keeps a lockfile, record the new route's effects with \
nifra_capabilities_snapshot.""",
    ),
    "debug_drift": _Prompt(
        "Find where the frontend, the API description and the routes disagree.",
        {"symptom": ("What goes wrong, or the call that fails.", "none given")},
        """The frontend and the backend may have drifted apart. Symptom: {symptom}

1. Call nifra_check. Look for calls to unknown endpoints, and for routes that are shadowed, \
duplicated or never mounted. nifra_rule explains each code.
2. Call nifra_routes for the paths concerned, and read `unresolved`. Compare with nifra_openapi, \
which asks the running app. nifra_manifest_diff shows what has changed since a committed manifest.
3. Send the frontend's exact request with nifra_run. Under `nifra dev`, nifra_inspect and \
nifra_errors show what the browser sent and what failed.
4. Decide which side is right and change the other. Generate a typed client again; do not edit it.
5. Repeat nifra_check and nifra_run until both hold, and say what the cause was.""",
    ),
}


def prompts() -> list[types.Prompt]:
    return [
        types.Prompt(
            name=name,
            description=prompt.description,
            arguments=[
                types.PromptArgument(name=argument, description=about, required=default is None)
                for argument, (about, default) in prompt.arguments.items()
            ],
        )
        for name, prompt in _PROMPTS.items()
    ]


def fill(name: str, given: Mapping[str, str]) -> types.GetPromptResult:
    if not (prompt := _PROMPTS.get(name)):
        raise NifraError(f"There is no prompt `{name}`.", f"Ask for {' or '.join(_PROMPTS)}.")
    values = {key: given.get(key) or default for key, (_, default) in prompt.arguments.items()}
    listed = f"The arguments are: {', '.join(values)}."
    if unknown := [key for key in given if key not in values]:
        raise NifraError(f"There is no argument `{unknown[0]}`.", listed)
    if missing := [key for key, value in values.items() if value is None]:
        raise NifraError(f"`{missing[0]}` is required.", listed)
    content = types.TextContent(type="text", text=prompt.text.format_map(values))
    return types.GetPromptResult(
        description=prompt.description, messages=[types.PromptMessage(role="user", content=content)]
    )
