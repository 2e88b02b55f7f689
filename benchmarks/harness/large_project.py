"""Renamed copies of the app's Python behind one gateway, and a frontend that calls every route."""

import re
import zipfile
from pathlib import Path
from typing import Any

from .cases import BenchmarkError

GATEWAY = """\
from fastapi import FastAPI

{imports}

app = FastAPI()
{mounts}
"""
CALL = """\
export interface Answer {{
  id: string;
  name?: string;
}}

export async function ask(id: string): Promise<Answer[]> {{
  const response = await fetch(`{path}`, {{ method: "{method}" }});
  if (!response.ok) throw new Error(`${{response.status}} for ${{id}}`);
  return response.json();
}}
"""
VIEW = """\
import {{ useEffect, useState }} from "react";
import {{ type Answer, ask }} from "./{name}";

export function View({{ id }}: {{ id: string }}) {{
  const [answers, setAnswers] = useState<Answer[]>([]);
  const [failure, setFailure] = useState<string>();
  useEffect(() => {{
    ask(id).then(setAnswers, (error) => setFailure(String(error)));
  }}, [id]);
  if (failure) return <p role="alert">{{failure}}</p>;
  return (
    <section className="{part} {name}">
      {{answers.map((answer) => (
        <article key={{answer.id}}>
          <h2>{{answer.name ?? answer.id}}</h2>
        </article>
      ))}}
    </section>
  );
}}
"""
# With a typed client declared, each `fetch` is a finding that names its route: proof of the match.
PACKAGE = '{"dependencies": {"openapi-fetch": "0.14", "react": "19"}}\n'


def write_large_project(
    folder: Path, wheel: Path, routes: list[dict[str, Any]], copies: int
) -> list[str]:
    """Returns the packages. `routes` are those of the app itself, which must speak ASGI."""
    module, _, name = routes[0]["app"].partition(":")
    if not name:
        raise BenchmarkError("Only a FastAPI, Starlette or Litestar app can be mounted ten times.")
    package, _, inside = module.partition(".")
    parts = [f"{package}{number}" for number in range(copies)]
    with zipfile.ZipFile(wheel) as archive:
        paths = [p for p in archive.namelist() if p.startswith(f"{package}/") and p.endswith(".py")]
        sources = {path.removeprefix(package): archive.read(path).decode() for path in paths}
    for part in parts:
        for path, text in sources.items():
            renamed = re.sub(rf"\b{package}\b", part, text)
            _write(folder / f"{part}{path}", f"{renamed}\n# Part of {part}.\n")
        _write_frontend(folder / "web" / "src" / part, part, routes)
    call = "()" if any(f"def {name}(" in text for text in sources.values()) else ""
    imports = (f"from {part}.{inside} import {name} as {part}" for part in parts)
    mounts = (f'app.mount("/{part}", {part}{call})' for part in parts)
    gateway = GATEWAY.format(imports="\n".join(imports), mounts="\n".join(mounts))
    _write(folder / "gateway.py", gateway)
    _write(folder / "web" / "package.json", PACKAGE)
    _write(folder / "nifra.toml", 'app = "gateway:app"\n')
    return parts


def _write_frontend(folder: Path, part: str, routes: list[dict[str, Any]]) -> None:
    for number, route in enumerate(r for r in routes if r["method"] not in ("WS", "*")):
        name = f"call{number}"
        path = f"/{part}" + re.sub(r"\{.*?\}", "${id}", route["path"])
        _write(folder / f"{name}.ts", CALL.format(path=path, method=route["method"]))
        _write(folder / f"{name}View.tsx", VIEW.format(part=part, name=name))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
