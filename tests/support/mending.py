"""Applying one codemod to source text, with no rule and no disk."""

from collections.abc import Callable, Mapping

from nifra.core.diagnostics import Place
from nifra.core.files import Snapshot, SourceFile, digest_of
from nifra.fixes.codemod import Codemod
from nifra.fixes.rewriting import rewritten


def snapshot_of(files: Mapping[str, str]) -> Snapshot:
    sources = (SourceFile(path, text.encode(), digest_of(text)) for path, text in files.items())
    return Snapshot({source.path: source for source in sources})


def finder(source: str) -> Callable[[str], Place]:
    def at(text: str) -> Place:
        lines = source[: source.index(text)].split("\n")
        return Place("app.py", len(lines), len(lines[-1]) + 1)

    return at


def mended(source: str, codemod: Codemod, others: Mapping[str, str] | None = None) -> str:
    edits = codemod.edits(snapshot_of({"app.py": source, **(others or {})}))
    return rewritten(source.encode(), edits).decode()
