from collections.abc import Iterator

from ...fixes.frontend import AddPathsType
from .. import Finding, Level, Project, rule


@rule("NF-C003", "untyped-client", Level.ERROR)
def check(project: Project) -> Iterator[Finding]:
    """`createClient` from openapi-fetch is called with no type argument.

    Without the generated `paths` type, nothing ties the client's calls to the API. Only TypeScript
    is checked. The fix needs a file that exports `paths`, and takes the nearest one.

    ## Wrong
    ```ts title="schema.d.ts"
    export interface paths {}
    ```
    ```ts title="api.ts"
    import createClient from "openapi-fetch";

    export const client = createClient(); // expect: NF-C003
    ```

    ## Right
    ```ts title="api.ts"
    import createClient from "openapi-fetch";
    import type { paths } from "./schema";

    export const client = createClient<paths>();
    ```
    """
    for client in project.model.frontend.notes.untyped_clients:
        name = client.type_name
        codemod = AddPathsType(client.callee_end, name, client.type_source, client.last_import)
        yield Finding(
            at=client.place,
            message="This openapi-fetch client has no type argument, so its calls are not checked",
            fix=f"Pass the API's type, as in `createClient<{name or 'paths'}>(...)`."
            + ("" if name else " openapi-typescript generates it from the OpenAPI document."),
            codemod=codemod if name else None,
        )
