"""The codemods for TypeScript and JavaScript."""

import re

from ..core.diagnostics import Edit, Place
from ..core.files import Snapshot
from .codemod import Codemod


def _replacing(place: Place, length: int, text: str) -> Edit:
    return Edit(place.file, place.line, place.column, place.line, place.column + length, text)


class CorrectRequest(Codemod, frozen=True):
    """A mistaken part of a URL, or a method, becomes the route's."""

    place: Place
    old: str
    new: str

    def depends_on(self, snapshot: Snapshot) -> object:
        return None

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        return [_replacing(self.place, len(self.old), self.new)]


class AddPathsType(Codemod, frozen=True):
    """`createClient()` becomes `createClient<paths>()`, and the type is imported if it must be."""

    callee_end: Place
    name: str
    source: str
    last_import: Place | None

    @property
    def is_safe(self) -> bool:
        return True

    def depends_on(self, snapshot: Snapshot) -> object:
        return snapshot.files[self.callee_end.file].digest

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        from ..analyzers.frontend.script import Script

        end = self.last_import
        if end is None:
            return [_replacing(self.callee_end, 0, f"<{self.name}>")]
        script = Script(snapshot.files[end.file])
        is_taken = re.search(rf"\b{self.name}\b".encode(), script.code)
        name = "ApiPaths" if is_taken else self.name
        line = script.text.split("\n")[end.line - 1]
        statement, rest = line[: end.column - 1], line[end.column - 1 :]
        quote = "'" if statement.count("'") > 1 else '"'
        indent = line[: len(line) - len(line.lstrip())]
        imported = f"{self.name} as {name}" if is_taken else name
        added = f"{indent}import type {{ {imported} }} from {quote}{self.source}{quote}"
        added += ";" * statement.endswith(";")
        # A comment stays with its statement. Replacing a character makes two such edits overlap,
        # so that the import is added once.
        kept = line if rest.strip().startswith("//") else statement
        last = Place(end.file, end.line, len(kept))
        return [
            _replacing(last, 1, f"{kept[-1]}\n{added}"),
            _replacing(self.callee_end, 0, f"<{name}>"),
        ]


class ImportAsType(Codemod, frozen=True):
    """`import { A }` becomes `import type { A }`, where no name is used as a value."""

    statement: Place
    names_only_types: bool

    @property
    def is_safe(self) -> bool:
        return True

    def depends_on(self, snapshot: Snapshot) -> object:
        return snapshot.files[self.statement.file].digest

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        from ..analyzers.frontend.script import Script, descendants, parts_of
        from ..analyzers.frontend.usage import is_used_as_type

        path, start = self.statement.file, (self.statement.line, self.statement.column)
        script = Script(snapshot.files[path])
        starting = (x for x in parts_of(script.root) if script.position(x.start_byte) == start)
        node = next(starting, None)
        if not (node and script.is_typescript and node.child_by_field_name("source")):
            return []
        clause = parts_of(node)[0]
        if clause.type == "import_clause" and len(parts_of(clause)) > 1:
            return []  # `import type` takes a default or names, never both
        is_import = clause.type == "import_clause"
        if not (self.names_only_types or (is_import and is_used_as_type(script, clause))):
            return []
        edits = [_replacing(Place(path, *script.position(node.children[0].end_byte)), 0, " type")]
        for specifier in descendants(clause):
            if specifier.child_count > 1 and specifier.children[0].type == "type":
                first, second = (script.position(x.start_byte) for x in specifier.children[:2])
                edits.append(Edit(path, *first, *second, ""))
        return edits
