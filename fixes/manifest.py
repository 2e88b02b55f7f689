"""What can be mended in a committed OpenAPI document without running the app."""

from ..analyzers.openapi_files import METHODS, members_at, read_listing, text_of
from ..core.diagnostics import Edit
from ..core.files import Snapshot, SourceFile
from .codemod import Codemod
from .rewrite import edit_between


class UpdateListing(Codemod, frozen=True):
    """Never safe: clients are generated from the file, and its schemas are left as they were."""

    file: str
    removed: tuple[tuple[str, str], ...]  # method and path
    moved: tuple[tuple[str, str], ...] = ()  # old path and new

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        file = snapshot.files[self.file]
        old = new = text_of(file)
        for method, path in self.removed:
            new = self._without(new, method.lower(), path)
        for path, target in self.moved:
            for member in members_at(self.file, new, "paths"):
                if member.key == path:
                    new = new[: member.start] + new[member.start :].replace(path, target, 1)
        # YAML's anchors and flow style can defeat a range edit, so the result is read back.
        moved, before = dict(self.moved), read_listing(file).operations
        wanted = [(m, moved.get(p, p)) for m, p in before if (m, p) not in self.removed]
        after = read_listing(SourceFile(self.file, new.encode(), b""))
        is_right = after.is_read and after.operations == wanted
        return edit_between(self.file, old, new) if is_right else []

    def _without(self, text: str, method: str, path: str) -> str:
        try:
            members, key = members_at(self.file, text, "paths", path), method
            if not any(m.key in METHODS and m.key != method for m in members):
                members, key = members_at(self.file, text, "paths"), path
            at = [member.key for member in members].index(key)
        except ValueError:
            return text
        start, end = members[at].start, members[at].end
        if not self.file.endswith(".json"):
            start = text.rfind("\n", 0, start) + 1
            end = text.find("\n", end - 1) + 1 or len(text)
        elif at + 1 < len(members):
            end = members[at + 1].start
        elif at:
            start = members[at - 1].end
        return text[:start] + text[end:]
