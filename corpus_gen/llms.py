"""llms.txt: a package's name, a summary, and lists of links to its pages."""

import re
from textwrap import shorten
from urllib.parse import quote

from ..core.config import PYPROJECT
from ..core.lenient import toml_at
from .packages import Package, metadata_in
from .pages.records import Example, Section

MARK = b"Written by `nifra corpus build`."
_LONGEST_NOTE = 200
_NOT_PROSE = ("```", "~~~", "|", ">>>", ".. ", "<", "- ", "* ")


def llms_text(package: Package, sections: list[Section], examples: list[Example], at: str) -> str:
    """`at` is the folder of the corpora, from the project's."""
    pages: dict[str, Section] = {}
    for section in sections:
        if section.kind != "docstring" and section.source in package.files:
            pages.setdefault(section.source, section)
    lists = {
        "Docs": [_page(page) for page in pages.values() if page.kind == "guide"],
        "Recipes": [_page(page) for page in pages.values() if page.kind == "recipe"],
        "Corpora": [
            _link("Types", f"{at}/types.json", "The declaration of every public name."),
            _link("Examples", f"{at}/examples.json", f"{len(examples)} that pyright accepted."),
            _link("Sections", f"{at}/docs.json", "The pages and docstrings, by heading."),
        ],
    }
    parts = [f"# {_one_line(package.name)}"]
    parts += [f"> {summary}"] if (summary := _description(package)) else []
    parts.append(f"For version {_one_line(package.version)}. {MARK.decode()}")
    parts += ("\n".join([f"## {name}\n", *links]) for name, links in lists.items() if links)
    return "\n\n".join(parts) + "\n"


def _description(package: Package) -> str:
    pyproject = toml_at(package.files.get(PYPROJECT, ""))
    return _one_line(str(metadata_in(pyproject).get("description", "")))


def _page(first: Section) -> str:
    opening = "" if first.text.startswith(_NOT_PROSE) else first.text.partition("\n\n")[0]
    plain = re.sub(r"\[([^][]*)\]\([^()]*\)", r"\1", opening[:1000])  # its links start elsewhere
    note = shorten(plain, _LONGEST_NOTE, placeholder=" …")
    return _link(first.title.partition(" > ")[0], first.source, note)


def _link(title: str, path: str, note: str) -> str:
    escaped = re.sub(r"([][\\])", r"\\\1", _one_line(title))
    return f"- [{escaped}]({quote(path)}){f': {note}' if note else ''}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
