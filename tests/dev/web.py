"""Frontends that hydrate wrongly, built with real packages from npm."""

PACKAGES = {
    "esbuild": "^0.28",
    "preact": "^11",
    "react": "^19",
    "react-dom": "^19",
    "solid-js": "^1.9",
    "svelte": "^5",
    "vite": "^8",
    "vue": "^3.5",
}
SOURCES = {
    "web/src/react.jsx": """
        import { hydrateRoot } from "react-dom/client";

        function Greeting() {
          return <p>from the browser</p>;
        }
        hydrateRoot(document.getElementById("root"), <Greeting />);
    """,
    "web/src/vue.js": """
        import { createSSRApp, h } from "vue";

        createSSRApp({ render: () => h("p", "from the browser") }).mount("#root");
    """,
    "web/src/preact.js": """
        import "preact/debug";
        import { h, hydrate } from "preact";

        hydrate(h("section", null, "from the browser"), document.getElementById("root"));
    """,
    "web/src/solid.js": """
        import { getNextElement, hydrate, template } from "solid-js/web";

        globalThis._$HY = { events: [], completed: new WeakSet(), r: {} };
        hydrate(() => getNextElement(template("<b>")), document.getElementById("root"));
    """,
    "web/src/svelte.js": """
        import { hydrate } from "svelte";
        import Card from "./Card.compiled.js";

        const target = document.getElementById("root");
        target.innerHTML = "<!--[--><!--]-->";
        hydrate(Card, { target });
    """,
    "web/src/cart.ts": """
        type Cart = { items?: string[] };

        export function count(cart: Cart): number {
          return cart.items!.length;
        }
        setTimeout(() => count({}));
    """,
    "web/build.mjs": """
        import { writeFileSync } from "node:fs";
        import { buildSync } from "esbuild";
        import { compile } from "svelte/compiler";

        const card = compile("<section><b>{Date.now()}</b></section>", { dev: true });
        writeFileSync("src/Card.compiled.js", card.js.code);
        const common = { bundle: true, jsx: "automatic", outdir: "../static" };
        const frameworks = ["react.jsx", "vue.js", "preact.js", "solid.js", "svelte.js"];
        const entryPoints = frameworks.map((name) => `src/${name}`);
        buildSync({ ...common, entryPoints, sourcemap: true, conditions: ["development"] });
        buildSync({ ...common, entryPoints: ["src/cart.ts"], minify: true, sourcemap: "inline" });
    """,
    "static/plain.js": """
        console.log("%s has %d items%c", "cart", 2, "color: red", { open: true });
        async function load() {
          throw new RangeError("nothing to load");
        }
        load();
    """,
    "templates/page.html": """
        <!doctype html>
        <html><head><meta charset="utf-8">{{ meta | safe }}</head><body>
        <div id="root"><p>from the {{ side }}</p></div>
        <script src="/static/{{ name }}.js"></script>
        </body></html>
    """,
    "templates/inline.html": """
        {% set unused = 1 -%}
        <!doctype html>
        <script>
          document.querySelector("#absent").focus();
        </script>
    """,
    "app.py": """
        from flask import Flask, render_template, request

        app = Flask(__name__)

        @app.get("/inline")
        def inline():
            return render_template("inline.html")

        @app.get("/pages/<name>")
        def page(name):
            print("rendering", name)
            policy, meta = request.args.get("csp"), request.args.get("meta", "")
            meta = meta and f'<meta http-equiv="Content-Security-Policy" content="{meta}">'
            side = request.args.get("side", "server")
            html = render_template("page.html", name=name, side=side, meta=meta)
            return html, {"Content-Security-Policy": policy} if policy else {}
    """,
}
