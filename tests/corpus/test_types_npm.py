"""What `nifra types` offers from npm packages."""

import json

import pytest

from ..support.site import Site


def package(name, files, **manifest):
    manifest = json.dumps({"name": name, "version": "1.2.3", **manifest})
    return {
        f"web/node_modules/{name}/{n}": t for n, t in {**files, "package.json": manifest}.items()
    }


KIT = {
    "dist/index.d.ts": """
        import { Base } from "@scope/core";
        export * from "./a/index.js";
        export type * from "./only-types.js";
        export * as tools from "./tools.js";
        export { shared as borrowed } from "@scope/core";
        interface Hidden {}
        /** Makes requests. */
        export declare class Client<in out T> extends Base<T> {
            private secret;
            /** Reads one. */
            get(id: number): T;
            get(id: string): T;
        }
        export default function connect(url: string): Client<string>;
        export {};
    """,
    "dist/a/index.d.ts": 'export * from "./inner.js";',
    "dist/a/inner.d.ts": "export interface Options { retries?: number }",
    "dist/b/index.d.ts": 'export * from "./inner.js";',
    "dist/b/inner.d.ts": "export declare const port: number; export { port as enum };",
    "dist/only-types.d.ts": "export declare class Shape {}",
    "dist/tools.d.ts": "export declare function trim(text: string): string;",
    "dist/plugins/log.d.ts": "export declare function log(): void;",
    "dist/plugins/private/key.d.ts": "export declare function key(): void;",
    "dist/unreachable.d.ts": "export declare function unreachable(): void;",
}
EXPORTS = {
    ".": {"require": "./dist/index.cjs", "import": {"types": "./dist/index.d.ts"}},
    "./server": "./dist/b/index.js",
    "./plugins/*": "./dist/plugins/*.js",
    "./plugins/private/*": None,
}
CORE = "export declare class Base<T> { close(): void; }\nexport declare function shared(): void;"
LEGACY = """
    declare function legacy(): legacy.App;
    declare namespace legacy { interface App { listen(): void } function json(): void; }
    export = legacy;
"""


@pytest.fixture
def web(project):
    Site(project)
    names = ("kit", "legacy.js", "@types/legacy.js", "broken", "not-installed", "../outside")
    project.write(
        {
            "web/package.json": json.dumps({"dependencies": dict.fromkeys(names, "*")}),
            **package("kit", KIT, exports=EXPORTS),
            **package("@scope/core", {"main.d.ts": CORE}, types="main.d.ts"),
            **package("legacy.js", {}),
            **package("@types/legacy.js", {"index.d.ts": LEGACY}),
            **package("broken", {"index.d.ts": b"export class {{ \xff export * from '.'"}),
        }
    )
    return project


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("kit.Client", 'import { Client } from "kit";'),
        ("connect", 'import connect from "kit";'),
        ("Options", 'import type { Options } from "kit";'),
        ("Shape", 'import type { Shape } from "kit";'),
        ("borrowed", 'import { borrowed } from "kit";'),
        ("kit.tools.trim", 'import { tools } from "kit";'),
        ("port", 'import { port } from "kit/server";'),
        ("enum", 'import { enum as enum_ } from "kit/server";'),
        ("log", 'import { log } from "kit/plugins/log";'),
        ("kit", 'import * as kit from "kit";'),
        ("legacy", 'import legacy from "legacy.js";'),
        ("legacy.js.json", 'import { json } from "legacy.js";'),
        ("App.listen", 'import type { App } from "legacy.js";'),
    ],
)
def test_the_import(web, name, statement):
    (match,) = web.json("types", name)["matches"]
    assert (match["import"], match["version"]) == (statement, "1.2.3")


@pytest.mark.parametrize("name", ["Hidden", "unreachable", "key", "kit.port", "Base"])
def test_what_the_exports_map_does_not_reach_is_not_offered(web, name):
    assert web.json("types", name)["matches"] == []


def test_a_class_with_overloads_and_a_base_in_another_package(web):
    (match,) = web.json("types", "Client")["matches"]
    assert match["doc"] == "Makes requests."
    assert match["declaration"].split("\n") == [
        "class Client<in out T> extends Base<T> {",
        "    // Reads one.",
        "    get(id: number): T;",
        "    get(id: string): T;",
        "",
        "    // Inherited from Base",
        "    close(): void;",
        "}",
    ]


def test_an_upgrade_of_a_dependency_is_seen_through_a_re_export(web):
    assert web.json("types", "borrowed")["matches"][0]["definedIn"] == "@scope/core 1.2.3"
    newer = {"main.d.ts": CORE.replace("shared()", "shared(n: 2)")}
    web.write(package("@scope/core", newer, types="main.d.ts", version="2.0.0"))
    (match,) = web.json("types", "borrowed")["matches"]
    assert match["definedIn"] == "@scope/core 2.0.0"
    assert "shared(n: 2)" in match["declaration"]
