"""Which pages and docstrings belong to a package, and to nifra itself."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from ...core.cache import code_stamp
from ...core.files import digest_of
from ...core.lenient import text_at
from ..declarations.records import Declaration
from ..packages import Package
from .reading import read_docstring, read_page
from .records import Corpus, Entry

Redact = Callable[[str], str]

NIFRA = "nifra-toolkit"
NIFRA_FOLDER = Path(os.path.realpath(__file__)).parents[2]

_PAGE = re.compile(r".*\.(mdx?|markdown|rst)|README(\.txt)?")
_NOT_TEACHING = re.compile(
    r"(^|/)(tests?|fixtures|_?vendor(ed)?|[^/]*\.(dist|egg)-info)/"
    r"|(^|/)(change(log|s)|history|news|release[-_]notes|licen[cs]e|copying|authors|notice"
    r"|code[-_]of[-_]conduct)(\.\w+$|s?/)",
    re.I,
)
_ALIASED = re.compile(r"^import [\w.]+ as (\w+)$", re.M | re.A)
_SHORTEST_DOCSTRING = 20


def is_nifra(package: Package) -> bool:
    """Another copy's pages would describe other commands than the ones that run."""
    return is_own_checkout(package) or (package.origin != "project" and package.name == NIFRA)


def is_own_checkout(package: Package) -> bool:
    return package.location == str(NIFRA_FOLDER)


def corpus_of(package: Package, declarations: list[Declaration], redact: Redact) -> Corpus:
    corpus = Corpus(package.name, package.version, [], [])
    for source, text in _pages(package):
        title = package.name if source.upper().startswith("README") else source
        read_page(
            redact(text), Entry(title, package.name, package.version, "guide", source), corpus
        )
    _read_docstrings(package, declarations, redact, corpus)
    if package.ecosystem != "python":
        corpus.snippets.clear()
    return corpus


def _pages(package: Package) -> Iterator[tuple[str, str]]:
    if package.origin == "installed":
        yield "README", package.readme()
    for name, path in package.files.items():
        if not _PAGE.fullmatch(name) or _NOT_TEACHING.search(name):
            continue
        if package.origin == "installed":
            is_wanted = re.search(r"(^|/)(\.agents/)?skills/", name)
        else:  # a link may lead anywhere
            top = os.path.realpath(path.removesuffix(name))
            is_wanted = Path(os.path.realpath(path)).is_relative_to(top)
        if is_wanted:
            yield name, package.text(name)


def _read_docstrings(
    package: Package, declarations: list[Declaration], redact: Redact, corpus: Corpus
) -> None:
    by_name: dict[str, list[Declaration]] = {}
    for declaration in declarations:
        by_name.setdefault(declaration.name, []).append(declaration)
    tops = package.tops

    text = cache(package.text)

    @cache
    def aliases(file: str) -> dict[str, str]:
        return {found[1]: found[0] for found in _ALIASED.finditer(text(file))}

    def import_for(owner: Declaration, name: str) -> str | None:
        """The name in the docstring's own file, or else the one nearest to the package's top."""
        if name in tops:
            return f"import {name}"
        # A lower-case name in a docstring is more often a variable than a submodule.
        offered = [each for each in by_name.get(name, ()) if each.kind != "module"]
        found = min(
            offered, key=lambda each: (each.file != owner.file, each.path.count(".")), default=None
        )
        if name in aliases(owner.file) or found is None:
            return aliases(owner.file).get(name)
        return found.statement.replace("{module}", found.modules[0])

    for owner, title, doc in _docstrings(declarations, tops, text):
        entry = Entry(title, package.name, package.version, "docstring", owner.file)
        read_docstring(redact(doc), entry, owner.line, partial(import_for, owner), corpus)


def _docstrings(
    declarations: list[Declaration], tops: set[str], text: Callable[[str], str]
) -> Iterator[tuple[Declaration, str, str]]:
    """Each once, under the shortest name that it can be reached by."""
    seen: set[tuple[str, str]] = set()
    for owner in sorted(declarations, key=lambda each: each.path.count(".")):
        docs = [(owner.path, owner.file, owner.doc)]
        for member in owner.members:
            module, _, base = member.inherited_from.rpartition(".")
            if base:  # a private base has no entry of its own
                is_own = base.startswith("_") and module.partition(".")[0] in tops
            else:  # an override with no docstring has that of the method above it
                is_own = owner.file.endswith(".pyi") or _opening(member.doc) in text(owner.file)
            if is_own:
                docs.append((f"{owner.path}.{member.name}", module or owner.file, member.doc))
        for title, home, doc in () if owner.defined_in else docs:
            if len(doc) >= _SHORTEST_DOCSTRING and (home, doc) not in seen:
                seen.add((home, doc))
                yield owner, title, doc


def _opening(doc: str) -> str:
    """Its first words, as far as they must stand the same in the source."""
    return re.split(r"[^\w ,.]", doc[:60], maxsplit=1, flags=re.A)[0]


def _own_pages() -> dict[str, Path]:
    pages = (*NIFRA_FOLDER.glob("docs/*.md"), *NIFRA_FOLDER.glob("corpus_gen/recipes/*/*.md"))
    return {page.relative_to(NIFRA_FOLDER).as_posix(): page for page in sorted(pages)}


@cache
def own_key() -> bytes:
    """Once for a process, which would not see a change to nifra's code either."""
    pages = {name: text_at(path) for name, path in _own_pages().items()}
    return digest_of([pages, code_stamp(NIFRA_FOLDER / "rules")])


def own_corpus() -> Corpus:
    """nifra's manual, the pages of its rules, and its recipes."""
    from importlib.metadata import version

    from ...rules import builtin
    from ...rules.packs import rules_in

    corpus = Corpus(NIFRA, version(NIFRA), [], [])
    for source, path in _own_pages().items():
        kind = "guide" if source.startswith("docs/") else "recipe"
        read_page(text_at(path), Entry(source, NIFRA, corpus.version, kind, source), corpus)
    for rule in sorted(rules_in(builtin), key=lambda rule: rule.code):
        title = f"{rule.code} {rule.name}"
        entry = Entry(title, NIFRA, corpus.version, "guide", f"nifra rule {rule.code}")
        # Its examples are faults and parts of projects, which the rule's own tests hold.
        read_docstring(rule.page, entry, 0, lambda _: None, corpus._replace(snippets=[]))
    return corpus
