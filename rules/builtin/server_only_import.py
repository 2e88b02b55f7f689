from collections.abc import Iterator

from ...fixes.frontend import ImportAsType
from ...fixes.type_only_import import ImportForTypeChecking
from .. import Evidence, Finding, Level, Project, rule


@rule("NF-C004", "server-only-import", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """A frontend file imports backend code, directly or through other files.

    The server's code and secrets then ship with the client. The two sides are set under
    `[tool.nifra.boundaries]`, for Python and TypeScript alike. The import that leaves the frontend
    is reported. `import type` and imports under `TYPE_CHECKING` are fine.

    ## Wrong
    ```toml title="pyproject.toml"
    [tool.nifra.boundaries]
    frontend = ["web"]
    backend = ["server"]
    ```
    ```ts title="server/users.ts"
    export interface User { name: string }
    export const signingKey = process.env.SIGNING_KEY;
    ```
    ```ts title="web/greet.ts"
    import { User } from "../server/users"; // expect: NF-C004

    export const greet = (user: User) => `Hello, ${user.name}`;
    ```

    ## Right
    ```ts title="web/greet.ts"
    import type { User } from "../server/users";

    export const greet = (user: User) => `Hello, ${user.name}`;
    ```
    """
    for chain in project.model.frontend.crossings:
        first, last = chain[0], chain[-1]
        way = f", through {first.target}" if chain[1:] else ""
        yield Finding(
            at=first.place,
            message=f"Frontend code imports the backend's {last.target}{way}",
            evidence=[Evidence.at(edge.place, f"imports {edge.target}") for edge in chain],
            fix="Make the import type-only if it gives only types. Otherwise call the API, or move"
            " what both sides need to a file that imports no backend code.",
            codemod=ImportForTypeChecking(first.place)
            if first.place.file.endswith(".py")
            else ImportAsType(first.place, first.names_only_types),
        )
