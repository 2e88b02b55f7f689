"""The mechanical fixes of the frontend rules."""

import pytest

from ..support.project import fastapi_app

SCHEMA = {"web/api/schema.d.ts": "export interface paths {}\n"}
SIDES = {
    "nifra.toml": '[boundaries]\nfrontend = ["web"]\nbackend = ["server"]\n',
    "server/db.ts": "export interface Row {}\nexport class Pool {}\n",
    "server/db.py": "class Row: ...\n",
}
ROUTES = {
    "app.py": fastapi_app("/api/cards", "/api/carts", "/api/billing/receipts")
    + '@app.get("/api/books/{id}/pages")\n@app.patch("/api/books/{id}")\ndef book(id): ...\n'
}
CREATE = "import make from 'openapi-fetch'"
FROM_DB = ' from "../server/db";\n'

MENDED = [
    (
        SCHEMA,
        "a.ts",
        f"{CREATE} // é\nmake()\nconst é = make({{}})\n",
        f"{CREATE} // é\nimport type {{ paths }} from './api/schema'\n"
        "make<paths>()\nconst é = make<paths>({})\n",
    ),
    (
        SCHEMA,
        "a.ts",
        f"{CREATE}\nimport type {{ paths as P }} from './api/schema'\nmake()\n",
        f"{CREATE}\nimport type {{ paths as P }} from './api/schema'\nmake<P>()\n",
    ),
    (
        SCHEMA,
        "a.ts",
        f"{CREATE};\nconst paths = make();\n",
        f"{CREATE};\nimport type {{ paths as ApiPaths }} from './api/schema';\n"
        "const paths = make<ApiPaths>();\n",
    ),
    (
        SIDES,
        "a.ts",
        f"import {{ type Row, Pool as P }}{FROM_DB}let p: P;\n",
        f"import type {{ Row, Pool as P }}{FROM_DB}let p: P;\n",
    ),
    (SIDES, "a.ts", f"export {{ Row }}{FROM_DB}", f"export type {{ Row }}{FROM_DB}"),
    (
        SIDES,
        "a.py",
        "from server.db import Row  # why\ndef show(rows: list[Row]): ...\n",
        "import typing\n\nif typing.TYPE_CHECKING:\n    from server.db import Row  # why\n"
        'def show(rows: "list[Row]"): ...\n',
    ),
    (
        SIDES,
        "a.py",
        "from __future__ import annotations\nfrom typing import TYPE_CHECKING\n"
        "import server.db\ndef show(row: server.db.Row): ...\n",
        "from __future__ import annotations\nfrom typing import TYPE_CHECKING\n"
        "if TYPE_CHECKING:\n    import server.db\ndef show(row: server.db.Row): ...\n",
    ),
    (
        ROUTES,
        "a.js",
        '\ufeff"😀", fetch(`/api/books/${id}/page?page=1`);\r\n',
        '\ufeff"😀", fetch(`/api/books/${id}/pages?page=1`);\r\n',
    ),
    (ROUTES, "a.js", 'fetch("/api/receipts");', 'fetch("/api/billing/receipts");'),
    (
        ROUTES,
        "a.js",
        'fetch("/api/books/1", { method: "put" });',
        'fetch("/api/books/1", { method: "PATCH" });',
    ),
]
LEFT = [
    ({}, "a.ts", f"{CREATE}\nmake()\n"),
    (SIDES, "a.ts", f"import {{ Row, Pool }}{FROM_DB}const row: Row = new Pool();\n"),
    (SIDES, "a.ts", f"export {{ Pool }}{FROM_DB}"),
    (SIDES, "a.ts", f"import {{ Pool }}{FROM_DB}class Own extends Pool {{}}\n"),
    (SIDES, "A.vue", f'<script lang="ts">import {{ Pool }}{FROM_DB}let p: Pool</script><Pool/>'),
    (SIDES, "a.py", "from server.db import Row\ndef make() -> Row:\n    return Row()\n"),
    (SIDES, "a.py", "from server.db import Row\nclass Form:\n    row: Row\n"),
    (ROUTES, "a.js", 'fetch("/api/cars");\n'),
    (ROUTES, "a.js", 'fetch("/api/cards", { method: "POST" });\n'),
]


def fixed(project, others, name, text):
    project.write({**others, f"web/{name}": text.encode()})
    assert project.findings()
    project.run("fix", "--unsafe", "--lints-only")
    return (project.root / "web" / name).read_bytes().decode()


@pytest.mark.parametrize(("others", "name", "before", "after"), MENDED)
def test_the_fault_is_mended(project, others, name, before, after):
    assert fixed(project, others, name, before) == after
    assert project.findings() == []


@pytest.mark.parametrize(("others", "name", "text"), LEFT)
def test_what_has_no_sure_fix_is_left_alone(project, others, name, text):
    assert fixed(project, others, name, text) == text


def test_a_route_that_is_merely_the_nearest_is_not_advised(project):
    call = 'fetch("/api/tokens"); fetch("/api/order");'
    project.write({"main.py": fastapi_app("/api/orders", "/api/sessions"), "web/api.ts": call})
    found = [d for d in project.lint()["diagnostics"] if d["code"] == "NF-C005"]
    assert ["/api/orders" in d["fix"]["description"] for d in found] == [False, True]
